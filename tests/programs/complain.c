/* Rank 1 says in its own words what is wrong, and exits. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 1; step <= 3; step++) {
        printf("step %d residual %.1e\n", step, 1.0 / step);
        fflush(stdout);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 1) {
        fprintf(stderr, "the time step 0.5 exceeds the stable limit\n");
        exit(2);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
