/* Comes before each C file, so that short messages take the paths of large ones. */
#include "lf_runtime.h"

#define LFRT_LEAST_SHARED 8
