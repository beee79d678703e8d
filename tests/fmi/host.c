/* Steps many instances of Lag on several threads, and checks that none leaves anything behind. */
#undef NDEBUG
#include <assert.h>
#include <dirent.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "Lag.h"
#include "Lists.h"

static void* live(void* gain) {
  char text[32];
  snprintf(text, sizeof text, "gain=%ld", (long)gain);
  Lag* lag = Lag_create((const char*[]){text, "period=1 ms", NULL});
  double y;
  int32_t ticks;
  assert(!Lag_error(lag) && !Lag_get_y(lag, &y) && Lag_set_u(lag, 1) && Lag_advance_to(lag, 0));
  assert(Lag_advance_to(lag, 20500000) && Lag_next_event(lag) == 21000000);
  assert(Lag_get_y(lag, &y) && fabs(y - (double)(long)gain * (1 - pow(0.9, 20))) < 1e-9);
  assert(Lag_get_ticks(lag, &ticks) && ticks == 21);
  assert(!Lag_advance_to(lag, 1) && strstr(Lag_error(lag), "cannot advance"));
  Lag_destroy(lag);
  return NULL;
}

static void live_at_once(int rounds) {
  for (int round = 0; round < rounds; round++) {
    pthread_t threads[4];
    for (long at = 0; at < 4; at++) {
      assert(!pthread_create(&threads[at], NULL, live, (void*)at));
    }
    for (int at = 0; at < 4; at++) {
      pthread_join(threads[at], NULL);
    }
  }
}

static int entries(const char* path) {
  DIR* folder = opendir(path);
  int count = 0;
  while (readdir(folder)) {
    count++;
  }
  closedir(folder);
  return count;
}

static int mappings(void) {
  FILE* file = fopen("/proc/self/maps", "r");
  int count = 0;
  for (int letter; (letter = fgetc(file)) != EOF;) {
    count += letter == '\n';
  }
  fclose(file);
  return count;
}

static void pass_a_list(void) {
  Lists* lists = Lists_create(NULL);
  Lists_Pose poses[] = {{1.5, {1, 2, 3}, Lists_Gear_Park}, {2.5, {4, 5, -6}, Lists_Gear_Reverse}};
  Lists_Pose_list path;
  assert(Lists_set_path(lists, (Lists_Pose_list){poses, 2}) && Lists_advance_to(lists, 0));
  assert(Lists_get_path_out(lists, &path) && path.length == 2 && path.items[1].x == 2.5);
  assert(path.items[1].joints[2] == -6 && path.items[1].gear == Lists_Gear_Reverse);
  Lists_destroy(lists);
}

int main(void) {
  Lag* wrong = Lag_create((const char*[]){"gian=1", NULL});
  assert(strstr(Lag_error(wrong), "`gain`") && !Lag_advance_to(wrong, 0));
  Lag_destroy(wrong);
  pass_a_list();
  live_at_once(20);

  for (int round = 0; round < 100; round++) {
    live((void*)1);
  }
  int files = entries("/proc/self/fd"), maps = mappings();
  long bytes = (long)mallinfo2().uordblks;
  for (int round = 0; round < 1000; round++) {
    live((void*)1);
  }
  bytes = (long)mallinfo2().uordblks - bytes;
  printf("%d files, %d threads, %d mappings, %ld bytes\n", entries("/proc/self/fd") - files,
         entries("/proc/self/task") - 3, mappings() - maps, bytes);
  for (int number = 1; number < SIGRTMIN - 2; number++) {
    struct sigaction action;
    assert(!sigaction(number, NULL, &action) && (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
  }
}
