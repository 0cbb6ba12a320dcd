/* Preloaded, this lets the user's debuggers attach where Yama allows only a parent to. */
#include <sys/prctl.h>

__attribute__((constructor)) static void allow_tracing(void) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); }
