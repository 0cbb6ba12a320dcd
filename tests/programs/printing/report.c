#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define HERE printf("@ %s %d\n", __FILE__, __LINE__)
#define CELLS_MESSAGE(n) printf("grid has %d cells\n", n)

static void complain(const char *format, ...) {
    va_list values;
    va_start(values, format);
    char text[200];
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    printf("The flow solver has met a problem and will stop: %s\n", text);
}

static void read_mesh(void) {
    HERE; printf("%s: the file ends before its header does\n", __func__);
}

static void read_table(void) {
    HERE; printf("%s: the file ends before its header does\n", __func__);
}

int main(void) {
    double cfl = 1.04;
    uint64_t bytes = 1 << 30;
    /* printf("CFL number %.3f exceeds limit\n", cfl); */
    HERE; printf("CFL number %.3f exceeds limit\n", cfl);
    HERE; printf("cannot reserve %" PRIu64 " bytes "
                 "for the \"halo\" of block %d (%d%% are in use)\n",
                 bytes, 7, 93);
    HERE; printf("The boundary is not closed.\nCheck the faces of patch %s first.\n", "inlet");
    HERE; printf("\033[1;31mpressure went negative in cell %d\033[0m\n", 12);
    HERE; complain("bad time step %g", -0.5);
    HERE; puts(cfl > 1 ? "falling back to the implicit scheme" : "keeping the explicit scheme");
    HERE; printf("step %d\n", 1200);
    read_mesh();
    read_table();
    return 0;
}
