/* Runs programs inside itself, for tests/e2e/embedding.rs. */
#include <dirent.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lf_host.h"

#define EXPECT(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)

static lfrt_run* start(const char* folder, const char* flag, const char* value) {
  const char* arguments[] = {"host", flag, value};
  return lfrt_create(folder, 1 + !!flag + !!value, arguments);
}

static int finish(lfrt_run* run) {
  const int status = lfrt_poll(run, INT64_MAX);
  if (lfrt_error(run)) printf("the error is: %s\n", lfrt_error(run));
  EXPECT((status != 0) == (lfrt_error(run) != NULL));
  lfrt_destroy(run);
  return status;
}

static void together(char** folders, int count) {
  lfrt_run* runs[8];
  for (int i = 0; i < count; i++) runs[i] = start(folders[i], "--timeout", "200 ms");
  for (int i = 0; i < count; i++) EXPECT(finish(runs[i]) == 0);
}

/* Five of these runs reach their end. */
static void errors(const char* folder) {
  lfrt_run* bystander = start(folder, "--timeout", "1 h");
  const char* wrong[][3] = {{folder, "--fails", "true"}, {folder, "--no-such-flag", NULL}, {"nowhere", NULL, NULL}};
  for (int i = 0; i < 3; i++) {
    EXPECT(finish(start(wrong[i][0], wrong[i][1], wrong[i][2])) != 0);
    EXPECT(finish(start(folder, NULL, NULL)) == 0);
  }
  EXPECT(lfrt_poll(bystander, 0) == LFRT_RUNNING && !lfrt_error(bystander));
  lfrt_stop(bystander);
  EXPECT(finish(bystander) == 0);
  lfrt_destroy(start(folder, "--timeout", "1 h"));
  EXPECT(signal(SIGINT, SIG_DFL) == SIG_DFL && signal(SIGTERM, SIG_DFL) == SIG_DFL);
}

static long entries(const char* path) {
  DIR* folder = opendir(path);
  long count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static long lines(const char* path) {
  FILE* file = fopen(path, "r");
  long count = 0;
  for (int letter; (letter = getc(file)) != EOF;) count += letter == '\n';
  fclose(file);
  return count;
}

typedef struct {
  long bytes, files, threads, mappings;
} usage_t;

static usage_t after(const char* folder, int runs) {
  for (int i = 0; i < runs; i++) EXPECT(finish(start(folder, "--fast", NULL)) == 0);
  const struct mallinfo2 heap = mallinfo2();
  const usage_t usage = {heap.uordblks + heap.hblkhd, entries("/proc/self/fd"), entries("/proc/self/task"),
                         lines("/proc/self/maps")};
  fprintf(stderr, "%ld bytes, %ld files, %ld threads, %ld mappings\n", usage.bytes, usage.files, usage.threads,
          usage.mappings);
  return usage;
}

/* The C library keeps a few stacks and arenas, and lists a thread for a moment after its join. The
 * smallest leak would be 32 bytes, a file, a thread or a mapping in each run. */
static void repeat(const char* folder, int runs) {
  const usage_t first = after(folder, 50), last = after(folder, runs);
  EXPECT(last.bytes - first.bytes < 8 * runs);
  EXPECT(last.files == first.files);
  EXPECT(last.threads - first.threads < 16 && last.mappings - first.mappings < 64);
  puts("nothing grew");
}

/* For a program whose interpreter keeps some memory for itself. */
static void close_all(const char* folder, int runs) {
  const usage_t first = after(folder, 3), last = after(folder, runs);
  EXPECT(last.files == first.files && last.mappings - first.mappings < runs);
  puts("nothing is open");
}

/* Its threads go on after their runs, and then end. */
static void outlive(const char* folder) {
  const long threads = entries("/proc/self/task");
  const char* ways[] = {"0", "1", "2"};
  for (int i = 0; i < 3; i++) EXPECT(finish(start(folder, "--way", ways[i])) == 0);
  while (entries("/proc/self/task") > threads) usleep(1000);
}

int main(int argc, char** argv) {
  if (strcmp(argv[1], "together") == 0) together(argv + 2, argc - 2);
  if (strcmp(argv[1], "errors") == 0) errors(argv[2]);
  if (strcmp(argv[1], "outlive") == 0) outlive(argv[2]);
  if (strcmp(argv[1], "close") == 0) close_all(argv[2], atoi(argv[3]));
  if (strcmp(argv[1], "repeat") == 0) repeat(argv[2], atoi(argv[3]));
}
