#include "sensor_simulator.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "lf_platform.h"
#include "lf_ports.h"

static void* actions[UCHAR_MAX + 1];
static struct termios usual_terminal;
static bool has_terminal, is_reading;
static int ticks_per_line, ticks;
static FILE* log_stream;

static void press(unsigned char registered, char key) {
  lfrt_slot* action = __atomic_load_n(&actions[registered], __ATOMIC_ACQUIRE);
  if (action) {
    lf_schedule_copy(action, 0, action->lfrt_type->size == sizeof key ? &key : NULL, 1);
  }
}

static void* read_keys(LF_UNUSED void* argument) {
  char key;
  while (read(STDIN_FILENO, &key, 1) == 1 && __atomic_load_n(&is_reading, __ATOMIC_RELAXED)) {
    if (key) {
      press(key, key);
    }
    press('\0', key);
  }
  return NULL;
}

static void print_and_log(const char* format, va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  vfprintf(log_stream, format, copy);
  va_end(copy);
  vprintf(format, arguments);
}

int start_sensor_simulator(const char* lines[], int line_count, int tick_width, char* log_file,
                           int log_level) {
  if (__atomic_exchange_n(&is_reading, true, __ATOMIC_RELAXED)) {
    return 0;
  }
  if (log_file && (log_stream = fopen(log_file, "w"))) {
    lf_register_print_function(print_and_log, log_level);
  } else if (log_file) {
    lf_print_warning("cannot write %s", log_file);
  }
  for (int line = 0; lines && line < line_count; line++) {
    puts(lines[line]);
  }
  ticks_per_line = tick_width;
  has_terminal = tcgetattr(STDIN_FILENO, &usual_terminal) == 0;
  if (has_terminal) {
    struct termios key_by_key = usual_terminal;
    key_by_key.c_lflag &= ~(ICANON | ECHO);
    tcsetattr(STDIN_FILENO, TCSANOW, &key_by_key);
    atexit(end_sensor_simulator);
  }
  lf_thread_t reader;
  return lf_thread_create(&reader, read_keys, NULL) || pthread_detach(reader);
}

void end_sensor_simulator(void) {
  __atomic_store_n(&is_reading, false, __ATOMIC_RELAXED);
  if (has_terminal) {
    tcsetattr(STDIN_FILENO, TCSANOW, &usual_terminal);
  }
}

void show_tick(const char* mark) {
  int count = lf_atomic_add_fetch(&ticks, 1);
  printf("%s%s", mark, ticks_per_line > 0 && count % ticks_per_line == 0 ? "\n" : "");
  fflush(stdout);
}

int register_sensor_key(char key, void* action) {
  if (!action) {
    return 3;
  }
  return !lf_atomic_bool_compare_and_swap(&actions[(unsigned char)key], NULL, action);
}
