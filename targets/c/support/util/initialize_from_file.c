#include "initialize_from_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns null, or what the field should have been. */
typedef const char* store_t(const char* field, void* variable, self_base_t* owner);

/* The caller frees the line. */
static char* read_row(const char* path, size_t row) {
  FILE* file = fopen(path, "r");
  if (!file) {
    lf_print_error("cannot read %s: %s", path, strerror(errno));
    return NULL;
  }
  char* line = NULL;
  size_t capacity = 0, rows = 0;
  while (rows <= row && getline(&line, &capacity, file) >= 0) {
    rows++;
  }
  fclose(file);
  if (rows <= row) {
    lf_print_error("%s has %zu rows, so none is numbered %zu", path, rows, row);
    free(line);
    return NULL;
  }
  line[strcspn(line, "\r\n")] = '\0';
  return line;
}

static bool is_padding(char character, char delimiter) {
  return character != delimiter && (character == ' ' || character == '\t');
}

/* Cuts the first field out of `*rest`, which becomes null after the last. */
static char* take_field(char** rest, char delimiter) {
  char* from = *rest;
  while (is_padding(*from, delimiter)) {
    from++;
  }
  char *field = from, *to = from, *end = from;
  if ((*from == '"' || *from == '\'') && strchr(from + 1, *from)) {
    /* A doubled quote stands for one. */
    for (char quote = *from++; *from && (*from != quote || *++from == quote);) {
      *to++ = *from++;
    }
    end = to;
  }
  for (; *from && *from != delimiter; from++) {
    *to++ = *from;
    end = is_padding(*from, delimiter) ? end : to;
  }
  *rest = *from ? from + 1 : NULL;
  *end = '\0';
  return field;
}

static int fill(const char* path, char delimiter, size_t row, store_t* store, self_base_t* owner,
                va_list variables) {
  static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
  char* line = read_row(path, row);
  if (!line) {
    return -1;
  }
  char* rest = line + (strncmp(line, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
  int count = 0;
  for (void* variable; rest && (variable = va_arg(variables, void*)); count++) {
    const char* field = take_field(&rest, delimiter);
    const char* expected = store(field, variable, owner);
    if (expected) {
      lf_print_error("%s:%zu: `%s` is not %s", path, row + 1, field, expected);
      count = -1;
      break;
    }
  }
  free(line);
  return count;
}

static const char* store_double(const char* field, void* variable, LF_UNUSED self_base_t* owner) {
  char* end;
  double value = strtod(field, &end);
  if (end == field || *end) {
    return "a number";
  }
  *(double*)variable = value;
  return NULL;
}

static const char* store_int(const char* field, void* variable, LF_UNUSED self_base_t* owner) {
  char* end;
  long long value = strtoll(field, &end, 10);
  if (end == field || *end || value < INT_MIN || value > INT_MAX) {
    return "a whole number that fits an `int`";
  }
  *(int*)variable = (int)value;
  return NULL;
}

static const char* store_string(const char* field, void* variable, self_base_t* owner) {
  char* copy = owner ? lf_keep(owner, NULL, field, strlen(field) + 1) : strdup(field);
  *(char**)variable = copy;
  return copy ? NULL : "short enough for the memory that is left";
}

#define FILL(last_parameter, store, owner)                                                         \
  va_list variables;                                                                               \
  va_start(variables, last_parameter);                                                             \
  int count = fill(path, delimiter, row, store, owner, variables);                                 \
  va_end(variables);                                                                               \
  return count

int lf_initialize_double(const char* path, char delimiter, size_t row, ...) {
  FILL(row, store_double, NULL);
}

int lf_initialize_int(const char* path, char delimiter, size_t row, ...) {
  FILL(row, store_int, NULL);
}

int _lf_initialize_string(const char* path, char delimiter, size_t row, self_base_t* owner, ...) {
  FILL(owner, store_string, owner);
}
