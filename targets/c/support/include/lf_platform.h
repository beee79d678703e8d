/* Threads, locks, sleep and atomics. A function that returns a status gives 0 for success. */
#ifndef LF_PLATFORM_H
#define LF_PLATFORM_H

#include <pthread.h>

#include "lf_print.h"
#include "lf_time.h"

LF_BEGIN_C

int lf_sleep(interval_t duration);
#define lf_nanosleep lf_sleep
int lf_clock_gettime(instant_t* now);

typedef pthread_t lf_thread_t;
int lf_available_cores(void);
lf_thread_t lf_thread_self(void);
/* Small numbers, in the order in which threads first ask. */
int lf_thread_id(void);
#define initialize_lf_thread_id() ((void)lf_thread_id())
int lf_thread_create(lf_thread_t* thread, void* (*function)(void*), void* argument);
int lf_thread_join(lf_thread_t thread, void** result);

#if !defined __cplusplus && !defined thread_local
#define thread_local _Thread_local
#endif

#define LF_SCHED_MIN_PRIORITY 0
#define LF_SCHED_MAX_PRIORITY 99
typedef enum { LF_SCHED_FAIR, LF_SCHED_TIMESLICE, LF_SCHED_PRIORITY } lf_scheduling_policy_type_t;
typedef struct {
  lf_scheduling_policy_type_t policy;
  int priority;
  /* Linux has one time slice for the whole system, so this has no effect. */
  interval_t time_slice;
} lf_scheduling_policy_t;
int lf_thread_set_cpu(lf_thread_t thread, size_t cpu);
int lf_thread_set_priority(lf_thread_t thread, int priority);
int lf_thread_set_scheduling_policy(lf_thread_t thread, lf_scheduling_policy_t* policy);

/* The thread that holds a mutex may lock it again. */
typedef pthread_mutex_t lf_mutex_t;
int lf_mutex_init(lf_mutex_t* mutex);
int lf_mutex_lock(lf_mutex_t* mutex);
int lf_mutex_unlock(lf_mutex_t* mutex);

/* The same kind of mutex, on the heap. The first returns null if there is no memory. */
typedef void* lf_platform_mutex_ptr_t;
lf_platform_mutex_ptr_t lf_platform_mutex_new(void);
void lf_platform_mutex_free(lf_platform_mutex_ptr_t mutex);
int lf_platform_mutex_lock(lf_platform_mutex_ptr_t mutex);
int lf_platform_mutex_unlock(lf_platform_mutex_ptr_t mutex);

typedef struct {
  lf_mutex_t* mutex;
  pthread_cond_t condition;
} lf_cond_t;
int lf_cond_init(lf_cond_t* condition, lf_mutex_t* mutex);
int lf_cond_signal(lf_cond_t* condition);
int lf_cond_broadcast(lf_cond_t* condition);
int lf_cond_wait(lf_cond_t* condition);
/* Returns LF_TIMEOUT if physical time reaches `until` first. */
#define LF_TIMEOUT 1
int lf_clock_cond_timedwait(lf_cond_t* condition, instant_t until);

/* One lock for the whole process, whatever the environment. */
typedef struct environment_t environment_t;
#define GLOBAL_ENVIRONMENT NULL
int lf_critical_section_enter(environment_t* environment);
int lf_critical_section_exit(environment_t* environment);

#define LF_MUST_SUCCEED(call) LF_TEST((call) == 0, "a call to the platform failed")
#define LF_MUTEX_INIT(mutex) LF_MUST_SUCCEED(lf_mutex_init(mutex))
#define LF_MUTEX_LOCK(mutex) LF_MUST_SUCCEED(lf_mutex_lock(mutex))
#define LF_MUTEX_UNLOCK(mutex) LF_MUST_SUCCEED(lf_mutex_unlock(mutex))
#define LF_COND_INIT(condition, mutex) LF_MUST_SUCCEED(lf_cond_init(condition, mutex))
#define LF_COND_SIGNAL(condition) LF_MUST_SUCCEED(lf_cond_signal(condition))
#define LF_COND_BROADCAST(condition) LF_MUST_SUCCEED(lf_cond_broadcast(condition))
#define LF_COND_WAIT(condition) LF_MUST_SUCCEED(lf_cond_wait(condition))
#define LF_CRITICAL_SECTION_ENTER(scope) LF_MUST_SUCCEED(lf_critical_section_enter(scope))
#define LF_CRITICAL_SECTION_EXIT(scope) LF_MUST_SUCCEED(lf_critical_section_exit(scope))

#define lf_atomic_fetch_add __sync_fetch_and_add
#define lf_atomic_add_fetch __sync_add_and_fetch
#define lf_atomic_bool_compare_and_swap __sync_bool_compare_and_swap
#define lf_atomic_val_compare_and_swap __sync_val_compare_and_swap
#define lf_atomic_fetch_add64 lf_atomic_fetch_add
#define lf_atomic_add_fetch64 lf_atomic_add_fetch
#define lf_atomic_bool_compare_and_swap64 lf_atomic_bool_compare_and_swap
#define lf_atomic_val_compare_and_swap64 lf_atomic_val_compare_and_swap

LF_END_C
#endif
