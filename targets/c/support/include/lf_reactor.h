/* What a reaction can ask of its reactor and of the program, and the parts of a reactor that
 * generated code builds on. */
#ifndef LF_REACTOR_H
#define LF_REACTOR_H

#include "lf_platform.h"
#include "lf_ports.h"

LF_BEGIN_C

/* The first field of every `self`, which lives as long as the run: a thread that a reactor
 * started may outlast the last tag. */
typedef struct self_base_t {
  const lfrt_instance* instance;
  void* dialect;
  environment_t* environment;
  int bank_index;
  struct allocation_record_t* allocations;
} self_base_t;

/* The field is `self->base`, unless the reactor has its own use for that name. */
#define LF_BASE(self) ((self_base_t*)(self))

#define lf_reactor_name(self) lfrt_name(LF_BASE(self)->instance)
#define lf_reactor_full_name(self) lfrt_full_name(LF_BASE(self)->instance)

/* Zeroed memory. With `&self->base.allocations` as its owner it lasts as long as the reactor, and
 * with null it is the caller's to free. */
void* lf_allocate(size_t count, size_t size, struct allocation_record_t** owner);

void lf_request_stop(void);
/* Ends this federate alone, a microstep after the current tag or as soon after that as it can. */
#ifdef FEDERATED
static inline void lf_stop(void) { lfrt_leave(LF_FEDERATE); }
#else
#define lf_stop lf_request_stop
#endif

/* Whether the federate has been restarted, and is repeating what it did before. */
static inline bool lf_is_replaying(void) { return lfrt_is_replaying(LF_FEDERATE); }

bool lf_check_deadline(void* self, bool invoke_handler);
void lf_update_deadline(void* self, interval_t deadline);

typedef struct {
  uint32_t index;
  bool history;
} lf_mode_t;
#define lf_set_mode(mode) lfrt_set_mode(LF_BASE(self)->instance, (mode).index, (mode).history)

typedef struct watchdog_t {
  const lfrt_instance* instance;
  uint32_t index;
} watchdog_t;
void lf_watchdog_start(watchdog_t* watchdog, interval_t extra_timeout);
void lf_watchdog_stop(watchdog_t* watchdog);

/* Federates count from 0, in the order in which they are declared. Any other program has the id
 * UINT16_MAX. */
#ifdef FEDERATED
#define lf_fed_id() ((uint16_t)lfrt_federate_index(LF_FEDERATE))
#else
#define lf_fed_id() ((uint16_t)UINT16_MAX)
#endif

static inline const char* lf_get_federation_id(void) { return lfrt_federation_id(LF_FEDERATE); }
static inline interval_t lf_get_fed_maxwait(void) { return lfrt_maxwait(LF_FEDERATE); }
static inline void lf_set_fed_maxwait(interval_t time) { lfrt_set_maxwait(LF_FEDERATE, time); }
#define lf_get_sta lf_get_fed_maxwait
#define lf_set_sta lf_set_fed_maxwait
#define lf_get_stp_offset lf_get_fed_maxwait
#define lf_set_stp_offset lf_set_fed_maxwait

/* In a trace, an event is an instant and a value is a counter. Neither needs registering. */
int register_user_trace_event(void* self, const char* description);
void tracepoint_user_event(void* self, const char* description);
void tracepoint_user_value(void* self, const char* description, long long value);

/* ---- For generated code ---- */

/* Zeroed memory for a `self`. */
void* lf_allocate_reactor(size_t size, size_t align);
void lf_begin_reactor(self_base_t* base, const lfrt_instance* instance, int bank_index);

/* Memory that lasts as long as the reactor: a copy of `bytes`, or zeros if that is null. A second
 * call with the same `key`, if it is not null, uses the same memory and must give the same size. */
void* lf_keep(self_base_t* base, const void* key, const void* bytes, size_t size);

/* Gives the tensors in a zeroed state variable their fixed dimensions, and zeros for elements. */
void lf_shape_tensors(self_base_t* base, const lf_layout_t* layout, void* state);

/* The slots of a member, and how many there are. */
void* lf_slots(const self_base_t* base, uint32_t member);
int lf_width(const self_base_t* base, uint32_t member);

/* A mutable input, as a reaction sees it: slots of its own with copies of the values. */
typedef struct {
  lfrt_slot* const* originals;
  lfrt_slot** copies;
  size_t width;
  /* A deadline handler can run inside its reaction. */
  int depth;
} lf_mutable_t;
/* Returns the copies. */
void* lf_mutable_create(self_base_t* base, uint32_t member, lf_mutable_t* input);
void lf_mutable_open(lf_mutable_t* input);
void lf_mutable_close(lf_mutable_t* input);

/* Whether lf_writable_copy was ever called. */
extern __attribute__((visibility("hidden"))) bool lf_makes_writable_copies;
void lf_release_held(void);

/* Lets go of what lf_writable_copy has made for the reaction. */
static inline void lf_end_reaction(void) {
  if (__builtin_expect(__atomic_load_n(&lf_makes_writable_copies, __ATOMIC_RELAXED), 0)) {
    lf_release_held();
  }
}

LF_END_C
#endif
