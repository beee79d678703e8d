// Deaths that happen only if DIE is set, and each only once in a working folder.

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void die_once(const char* name) {
  char path[64];
  snprintf(path, sizeof path, "deaths/%s", name);
  if (getenv("DIE") && open(path, O_CREAT | O_EXCL, 0600) >= 0) {
    raise(SIGKILL);
  }
}

// Counts where printing would not: a line is added each time, also in a replay.
static inline void append_line(const char* path, long long number) {
  FILE* file = fopen(path, "a");
  fprintf(file, "%lld\n", number);
  fclose(file);
}
