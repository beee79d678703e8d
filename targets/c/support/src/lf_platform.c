#define _GNU_SOURCE
#include "lf_platform.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* How long a span of the run's physical time really takes, rounded up. */
static interval_t real_span(interval_t span) {
  double speed = lfrt_speed(LF_FEDERATE);
  if (span <= 0 || span == FOREVER || speed == 1) {
    return span < 0 ? 0 : span;
  }
  double real = (double)span / speed + 1;
  return real < (double)FOREVER ? (interval_t)real : FOREVER;
}

/* The instant of the monotonic clock that lies `duration` of physical time from now. It does not ask
 * the run's clock, which may stand still. */
static struct timespec from_now(interval_t duration) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  instant_t end = lf_time_add(SEC(now.tv_sec) + now.tv_nsec, real_span(duration));
  return (struct timespec){end / BILLION, end % BILLION};
}

int lf_sleep(interval_t duration) {
  struct timespec end = from_now(duration);
  int status;
  do {
    status = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
  } while (status == EINTR);
  return status;
}

int lf_clock_gettime(instant_t* now) {
  *now = lf_time_physical();
  return 0;
}

int lf_available_cores(void) { return (int)sysconf(_SC_NPROCESSORS_ONLN); }

lf_thread_t lf_thread_self(void) { return pthread_self(); }

int lf_thread_id(void) {
  static int threads;
  static thread_local int id = -1;
  if (id < 0) {
    id = lf_atomic_fetch_add(&threads, 1);
  }
  return id;
}

int lf_thread_create(lf_thread_t* thread, void* (*function)(void*), void* argument) {
  return pthread_create(thread, NULL, function, argument);
}

int lf_thread_join(lf_thread_t thread, void** result) { return pthread_join(thread, result); }

int lf_thread_set_cpu(lf_thread_t thread, size_t cpu) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  return pthread_setaffinity_np(thread, sizeof cpus, &cpus);
}

static int set_policy(lf_thread_t thread, int policy, int priority) {
  if (priority < LF_SCHED_MIN_PRIORITY || priority > LF_SCHED_MAX_PRIORITY) {
    return EINVAL;
  }
  int least = sched_get_priority_min(policy);
  int range = sched_get_priority_max(policy) - least;
  struct sched_param scaled = {least + priority * range / LF_SCHED_MAX_PRIORITY};
  return pthread_setschedparam(thread, policy, &scaled);
}

int lf_thread_set_priority(lf_thread_t thread, int priority) {
  int policy;
  struct sched_param old;
  int status = pthread_getschedparam(thread, &policy, &old);
  return status ? status : set_policy(thread, policy, priority);
}

int lf_thread_set_scheduling_policy(lf_thread_t thread, lf_scheduling_policy_t* policy) {
  switch (policy->policy) {
  case LF_SCHED_FAIR:
    return set_policy(thread, SCHED_OTHER, LF_SCHED_MIN_PRIORITY);
  case LF_SCHED_TIMESLICE:
    return set_policy(thread, SCHED_RR, policy->priority);
  case LF_SCHED_PRIORITY:
    return set_policy(thread, SCHED_FIFO, policy->priority);
  }
  return EINVAL;
}

int lf_mutex_init(lf_mutex_t* mutex) {
  *mutex = (lf_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  return 0;
}

int lf_mutex_lock(lf_mutex_t* mutex) { return pthread_mutex_lock(mutex); }

int lf_mutex_unlock(lf_mutex_t* mutex) { return pthread_mutex_unlock(mutex); }

lf_platform_mutex_ptr_t lf_platform_mutex_new(void) {
  lf_mutex_t* mutex = malloc(sizeof *mutex);
  if (mutex) {
    lf_mutex_init(mutex);
  }
  return mutex;
}

void lf_platform_mutex_free(lf_platform_mutex_ptr_t mutex) { free(mutex); }

int lf_platform_mutex_lock(lf_platform_mutex_ptr_t mutex) { return lf_mutex_lock(mutex); }

int lf_platform_mutex_unlock(lf_platform_mutex_ptr_t mutex) { return lf_mutex_unlock(mutex); }

int lf_cond_init(lf_cond_t* condition, lf_mutex_t* mutex) {
  condition->mutex = mutex;
  return pthread_cond_init(&condition->condition, NULL);
}

int lf_cond_signal(lf_cond_t* condition) { return pthread_cond_signal(&condition->condition); }

int lf_cond_broadcast(lf_cond_t* condition) {
  return pthread_cond_broadcast(&condition->condition);
}

int lf_cond_wait(lf_cond_t* condition) {
  return pthread_cond_wait(&condition->condition, condition->mutex);
}

int lf_clock_cond_timedwait(lf_cond_t* condition, instant_t until) {
  struct timespec end = from_now(lf_time_subtract(until, lf_time_physical()));
  int status =
      pthread_cond_clockwait(&condition->condition, condition->mutex, CLOCK_MONOTONIC, &end);
  return status == ETIMEDOUT ? LF_TIMEOUT : status;
}

static lf_mutex_t critical_section = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int lf_critical_section_enter(LF_UNUSED environment_t* environment) {
  return lf_mutex_lock(&critical_section);
}

int lf_critical_section_exit(LF_UNUSED environment_t* environment) {
  return lf_mutex_unlock(&critical_section);
}
