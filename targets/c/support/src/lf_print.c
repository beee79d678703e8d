#define _GNU_SOURCE
#include "lf_print.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* In each second, this many lines go out at once. A program that prints more would spend its time
 * on that, so the rest are left to the runtime, which writes them in blocks. */
#define PROMPT_LINES 1000

static print_message_function_t* redirect;
static int redirect_level;

void lf_register_print_function(print_message_function_t* function, int log_level) {
  redirect = function;
  redirect_level = log_level;
}

bool lf_prints(int log_level) {
  return log_level <= (redirect ? redirect_level : lfrt_log_level(LF_FEDERATE));
}

static char* format_text(const char* format, va_list arguments) {
  char* text;
  if (vasprintf(&text, format, arguments) < 0) {
    lfrt_fail(LF_FEDERATE, "cannot format a message");
  }
  return text;
}

static void print_redirected(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  redirect(format, arguments);
  va_end(arguments);
}

static void print_output(const char* prefix, const char* text) {
  /* The stream's lock guards these, but ThreadSanitizer does not see that lock. */
  static _Atomic time_t second;
  static _Atomic unsigned lines;
  flockfile(stdout);
  printf("%s%s\n", prefix, text);
  time_t now = time(NULL);
  lines = now == second ? lines + 1 : 1;
  second = now;
  if (lines <= PROMPT_LINES) {
    fflush(stdout);
  }
  funlockfile(stdout);
}

static void print_line(int level, const char* prefix, const char* format, va_list arguments) {
  if (!lf_prints(level)) {
    return;
  }
  char* text = format_text(format, arguments);
  if (redirect) {
    print_redirected("%s%s\n", prefix, text);
  } else if (level > LOG_LEVEL_WARNING) {
    print_output(prefix, text);
  } else {
    fflush(stdout);
    fprintf(stderr, "%s%s\n", prefix, text);
  }
  free(text);
}

#define DEFINE_PRINT(suffix, level, prefix)                                                        \
  void lf_vprint##suffix(const char* format, va_list arguments) {                                  \
    print_line(level, prefix, format, arguments);                                                  \
  }                                                                                                \
  void lf_print##suffix(const char* format, ...) {                                                 \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    print_line(level, prefix, format, arguments);                                                  \
    va_end(arguments);                                                                             \
  }

DEFINE_PRINT(, LOG_LEVEL_INFO, "")
DEFINE_PRINT(_info, LOG_LEVEL_INFO, "")
DEFINE_PRINT(_log, LOG_LEVEL_LOG, "LOG: ")
DEFINE_PRINT(_debug, LOG_LEVEL_DEBUG, "DEBUG: ")
DEFINE_PRINT(_warning, LOG_LEVEL_WARNING, "WARNING: ")
DEFINE_PRINT(_error, LOG_LEVEL_ERROR, "ERROR: ")

void lf_vprint_error_and_exit(const char* format, va_list arguments) {
  char* text = format_text(format, arguments);
  if (redirect) {
    print_redirected("FATAL ERROR: %s\n", text);
  }
  fflush(stdout);
  lfrt_fail(LF_FEDERATE, text);
}

void lf_print_error_and_exit(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  lf_vprint_error_and_exit(format, arguments);
}

void lf_print_error_system_failure(const char* format, ...) {
  int cause = errno;
  va_list arguments;
  va_start(arguments, format);
  char* text = format_text(format, arguments);
  lf_print_error_and_exit("%s: %s", text, strerror(cause));
}

void lf_fail_assertion(const char* condition, const char* file, int line, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char* text = format_text(format, arguments);
  lf_print_error_and_exit("%s (`%s` is false at %s:%d)", text, condition, file, line);
}
