/* Data files and matrix products. Text that these return lasts until the thread's next call. */
#ifndef LF_NUMERIC_H
#define LF_NUMERIC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lfrt_numbers {
  /* Row by row. */
  double* values;
  size_t rows, columns;
  /* Null, or something about the file that the user should know. */
  const char* warning;
} lfrt_numbers;

/* These return null, or else what is wrong. */
const char* lfrt_read_csv(const char* path, lfrt_numbers* numbers);
/* The file must have one column, so a comma below a header is within a number. */
const char* lfrt_read_csv_column(const char* path, lfrt_numbers* numbers);
/* The rows are those of the array's first axis, and the values are in C order. */
const char* lfrt_read_npy(const char* path, lfrt_numbers* numbers);
void lfrt_free_numbers(const lfrt_numbers* numbers);

/* The shortest text that reads back as the number, as Python writes it. */
const char* lfrt_format_double(double value);

/* The element in row i and column j is `values[i * row_stride + j * column_stride]`. */
typedef struct lfrt_strided {
  const double* values;
  ptrdiff_t row_stride, column_stride;
} lfrt_strided;

/* Fills `product`, row by row, on the calling thread. */
void lfrt_multiply(size_t rows, size_t inner, size_t columns, lfrt_strided left, lfrt_strided right,
                   double* product);

#ifdef __cplusplus
}
#endif
#endif
