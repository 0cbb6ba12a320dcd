/* Rank 2 enters a barrier that the others skip. Each rank leaves its pid in a file first. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

void write_checkpoint(void) {
    MPI_Barrier(MPI_COMM_WORLD); /* odd */
}

double residual(double own) {
    double sum;
    MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* others */
    return sum;
}

int main(int argc, char **argv) {
    int rank;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("step 1 residual %g\n", residual(1));
    if (rank == 2) printf("writing checkpoint\n");
    fflush(stdout);
    sprintf(name, "pid.%d", rank);
    FILE *file = fopen(name, "w");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    if (rank == 2) write_checkpoint();
    residual(2);
    return MPI_Finalize();
}
