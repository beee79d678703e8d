/* All that a reactor's code can use without an #include. */
#ifndef LF_API_H
#define LF_API_H

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lf_loans.h"
#include "lf_platform.h"
#include "lf_ports.h"
#include "lf_print.h"
#include "lf_reactor.h"
#include "lf_time.h"
#include "lf_values.h"

#ifndef LF_PROGRAM_DEFINES_STRING
typedef char* string;
#endif

#if defined __cplusplus && !defined __CUDACC__
/* A `string` is not const, yet it is mostly given literals. */
#pragma GCC diagnostic ignored "-Wwrite-strings"
#endif

#define LF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define LF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CONCATENATE_THREE_STRINGS(first, second, third) first second third
#define SUPPRESS_UNUSED_WARNING(x) (void)(x)

#endif
