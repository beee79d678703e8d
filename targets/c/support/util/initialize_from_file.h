/* Fills variables from one row of a file of delimited values.
 *
 * Rows count from 0. After the row come pointers to the variables, and then NULL. Each call returns
 * how many variables it filled, or -1 after printing why it could not. Spaces around a field are
 * dropped, and a field in quotes may hold the delimiter. */
#ifndef INITIALIZE_FROM_FILE_H
#define INITIALIZE_FROM_FILE_H

#include "lf_reactor.h"

LF_BEGIN_C

int lf_initialize_double(const char* path, char delimiter, size_t row, ...);
int lf_initialize_int(const char* path, char delimiter, size_t row, ...);

/* The strings last as long as `owner`. With no owner they are the caller's to free. */
int _lf_initialize_string(const char* path, char delimiter, size_t row, self_base_t* owner, ...);
#define lf_initialize_string(path, delimiter, row, ...)                                            \
  _lf_initialize_string(path, delimiter, row, LF_BASE(self), __VA_ARGS__)

LF_END_C
#endif
