/* Messages and assertions. Each message is one line, formatted as by printf. */
#ifndef LF_PRINT_H
#define LF_PRINT_H

#include <stdarg.h>

#include "lf_type_info.h"

LF_BEGIN_C

#define LOG_LEVEL_ERROR 0
#define LOG_LEVEL_WARNING 1
#define LOG_LEVEL_INFO 2
#define LOG_LEVEL_LOG 3
#define LOG_LEVEL_DEBUG 4
#define LOG_LEVEL_ALL 255

#define ATTRIBUTE_FORMAT_PRINTF(text, first) __attribute__((__format__(__printf__, text, first)))
#define LF_DECLARE_PRINT(suffix)                                                                   \
  void lf_print##suffix(const char* format, ...) ATTRIBUTE_FORMAT_PRINTF(1, 2);                    \
  void lf_vprint##suffix(const char* format, va_list arguments) ATTRIBUTE_FORMAT_PRINTF(1, 0);

LF_DECLARE_PRINT()
LF_DECLARE_PRINT(_info)
LF_DECLARE_PRINT(_log)
LF_DECLARE_PRINT(_debug)
LF_DECLARE_PRINT(_warning)
LF_DECLARE_PRINT(_error)

#define LF_FATAL(first) __attribute__((__noreturn__)) ATTRIBUTE_FORMAT_PRINTF(1, first)
void lf_print_error_and_exit(const char* format, ...) LF_FATAL(2);
void lf_vprint_error_and_exit(const char* format, va_list arguments) LF_FATAL(0);
/* Adds the meaning of errno. */
void lf_print_error_system_failure(const char* format, ...) LF_FATAL(2);

/* Sends the messages up to a level to `function`, or to the terminal again if that is null. */
typedef void print_message_function_t(const char* format, va_list arguments);
void lf_register_print_function(print_message_function_t* function, int log_level);

/* These two evaluate their arguments only if the message is wanted. */
bool lf_prints(int log_level);
#define LF_PRINT_LOG(...) (lf_prints(LOG_LEVEL_LOG) ? lf_print_log(__VA_ARGS__) : (void)0)
#define LF_PRINT_DEBUG(...) (lf_prints(LOG_LEVEL_DEBUG) ? lf_print_debug(__VA_ARGS__) : (void)0)

void lf_fail_assertion(const char* condition, const char* file, int line, const char* format, ...)
    __attribute__((__noreturn__)) ATTRIBUTE_FORMAT_PRINTF(4, 5);
#define LF_TEST(condition, ...)                                                                    \
  ((condition) ? (void)0 : lf_fail_assertion(#condition, __FILE__, __LINE__, __VA_ARGS__))

/* Unlike assert, these evaluate the condition in every build. */
#ifdef NDEBUG
#define LF_ASSERT(condition, ...) ((void)(condition))
#else
#define LF_ASSERT LF_TEST
#endif
#define LF_ASSERTN(condition, ...) LF_ASSERT(!(condition), __VA_ARGS__)
#define LF_ASSERT_NON_NULL(pointer) LF_ASSERT((pointer) != NULL, "a pointer is null")

LF_END_C
#endif
