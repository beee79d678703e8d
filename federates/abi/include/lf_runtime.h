/* The interface between the runtime and generated code, in any language.
 *
 * Generated code describes its reactor classes in a module. The runtime reads the program's
 * structure from lib/program.bin, makes a slot for every port and action, asks the classes to
 * create their instances, and then calls reaction bodies in order. Unless it says otherwise, a
 * function may be called from any thread. Times are nanoseconds; instants count from 1970. */
#ifndef LF_RUNTIME_H
#define LF_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It rises with every change to a declaration here, in lf_gpu.h or in lf_host.h. */
enum { LFRT_VERSION = 10 };

typedef struct lfrt_tag {
  int64_t time;
  uint32_t microstep;
} lfrt_tag;

/* The runtime's side of one federate of one run, or of a whole program that is not federated. A
 * function that takes one also takes null, which means that of the calling thread. If the thread
 * has none either, the function does nothing, or gives a default. */
typedef struct lfrt_federate lfrt_federate;

/* ---- Values ----
 * A value is some inline bytes, a length, and perhaps a token that owns what the bytes point to.
 * The runtime copies a value by copying the bytes and sharing the token. */

typedef struct lfrt_token {
  void* value;
  size_t length;
  /* Changed only by lfrt_token_retain and lfrt_token_release. */
  size_t ref_count;
  /* Null, or called with `value` after the last reference goes, on the thread that let it go and
   * with nothing of the runtime's locked. */
  void (*destructor)(void* value);
  /* For the target's own use. */
  void* (*copy_constructor)(void* value);
  /* 0 if it is not known. With `length`, it tells the runtime how large a queue has grown. */
  size_t element_size;
  /* 0, or the bytes that it keeps alive, where those two do not tell. */
  size_t footprint;
  /* Null, or what the destructor gets in place of `value`, such as the block that holds that. */
  void* owner;
} lfrt_token;

/* A token that nobody refers to yet. */
lfrt_token* lfrt_token_new(void* value, size_t length, void (*destructor)(void*));
/* Both accept null. */
void lfrt_token_retain(lfrt_token* token);
void lfrt_token_release(lfrt_token* token);

/* The head of a slot: the place where a port or an action keeps its latest value. The inline bytes
 * follow, as in `struct { LFRT_SLOT_FIELDS(const) T value; }`, and start out zeroed. Ports that are
 * connected without delay or conversion share one slot.
 *
 * A reaction sets a port by writing the value and doing what lfrt_set_present does: the runtime looks
 * at the reaction's effects when the body returns. A slot holds one reference to its `token`, so the
 * writer retains the new one and releases the old. Values outlast their tag; presence does not.
 * What every reaction touches comes last, beside the value. */
#define LFRT_SLOT_FIELDS(presence_qualifier)                                                       \
  void (*destructor)(void* value); /* these two are for the target's own use */                    \
  void* (*copy_constructor)(void* value);                                                          \
  bool lfrt_is_held; /* of an input with `@hold`, which has a value even while it is absent */     \
  lfrt_tag intended_tag; /* of an input from another federate */                                   \
  int64_t physical_time_of_arrival;                                                                \
  const struct lfrt_type* lfrt_type;                                                               \
  const void* lfrt_owner;                                                                          \
  size_t length;                                                                                   \
  lfrt_token* token;                                                                               \
  void** lfrt_list; /* of slots; null unless it is one of many channels */                         \
  void* lfrt_next;                                                                                 \
  const void* lfrt_watchers;                                                                       \
  uint32_t lfrt_index;                                                                             \
  presence_qualifier bool is_present;                                                              \
  bool has_value; /* of an action: whether this event carries a value */                           \
  bool lfrt_is_raised;                                                                             \
  char lfrt_hint; /* for the writer's own use */

/* Reactions read as their own structs what is written through this one. It must not name itself,
 * which GCC's link-time optimiser crashes on. */
typedef struct __attribute__((may_alias)) lfrt_slot {
  LFRT_SLOT_FIELDS()
} lfrt_slot;

/* Several threads of one reaction may set different channels at once. */
static inline void lfrt_set_present(lfrt_slot* port) {
  if (port->lfrt_list && !port->is_present) {
    port->lfrt_next = __atomic_exchange_n(port->lfrt_list, (void*)port, __ATOMIC_RELAXED);
  }
  port->is_present = true;
}

/* The full name of the port that writes the slot, or of its action, for an error. It is valid until
 * the thread's next call. */
const char* lfrt_slot_name(const lfrt_slot* slot);

/* ---- Blocks ----
 * A block is counted memory that is written once, and then read in place by every federate of the
 * host. It stays valid while it has a reference, whatever becomes of its writer or its run. A large
 * one has two addresses: its writer's, and one at which it can only be read. */

typedef struct lfrt_block lfrt_block;

/* Fewer bytes than this are quicker to copy than to share. */
enum { LFRT_LEAST_SHARED = 16384 };

/* Returns a block with one reference, and in `bytes` where to write it, at a multiple of 256. The
 * bytes are left from an earlier value, or are zero. Null if there is no memory, or `size` is over
 * 1 GiB. */
lfrt_block* lfrt_block_new(const lfrt_federate* federate, size_t size, void** bytes);
/* A new reference to the large block that holds these bytes at either address, or else null. */
lfrt_block* lfrt_block_find(const lfrt_federate* federate, const void* bytes, size_t size);
/* The address at which readers should get the byte of the block that is at `byte`. */
const void* lfrt_block_view(const lfrt_block* block, const void* byte);
void lfrt_block_retain(const lfrt_block* block);
/* It accepts null, and can be a token's destructor. */
void lfrt_block_release(void* block);

/* ---- Messages ---- */

/* LFRT_SKETCH is JSON that shows a viewer a value with no portable type, or its start. It is never
 * decoded, and only a module that is interpreted or has a binding is asked for it. */
enum { LFRT_PORTABLE = 0, LFRT_NATIVE = 1, LFRT_PROTO = 2, LFRT_DEVICE = 3, LFRT_SKETCH = 4 };

typedef struct lfrt_writer lfrt_writer;
/* Appends `size` bytes to a message and returns them, to be filled before the next call. */
uint8_t* lfrt_write(lfrt_writer* writer, size_t size);
/* Appends all the items of one list or tensor. Unless `block` is null they lie in it, and then a
 * large run of them is not copied. */
void lfrt_write_items(lfrt_writer* writer, const void* items, size_t size, const lfrt_block* block);

/* During `encode` or `decode` with LFRT_PORTABLE, for a port that has no type: the LF spelling of
 * the type at the connection's other end, in `size` bytes. */
const uint8_t* lfrt_message_type(size_t* size);

/* A message is its parts end to end. It is divided only around what lfrt_write_items was given, so
 * a decoder may take a number or a list that lies across two parts for an error. Items that are a
 * whole part with a block, and are aligned, can be kept where they are by retaining the block. */
typedef struct lfrt_part {
  const uint8_t* bytes;
  size_t size;
  const lfrt_block* block;
} lfrt_part;

typedef struct lfrt_type {
  /* Of the inline bytes. The size may be 0. */
  size_t size;
  size_t align;
  /* Turn a slot's value into a message and back; null where nothing needs them. They return
   * null, or the reason for failing, valid until the thread's next call; the runtime adds the port.
   * `decode` stores value, length and token as a writer would, but leaves `is_present`. There
   * is at least one part, and just one if `encode` used only lfrt_write. Their bytes may be
   * unaligned, and come from another process: check them. These, and the two below, may run while
   * the scheduler is locked. They may call the token, block, writer and clock functions, and also
   * lfrt_schedule, lfrt_request_stop and lfrt_keep_alive, which then act after the unlocking. */
  const char* (*encode)(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer);
  const char* (*decode)(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count);
  /* For the target's own use. */
  const void* data;
  /* Null unless copying the inline bytes would be wrong, as for a C++ object. A value then waits in
   * the new token that `duplicate` returns, and `assign` copies that token's value into a slot. */
  lfrt_token* (*duplicate)(const void* value);
  void (*assign)(void* value, const void* from);
  /* Null, or whether the slot's token owns all of its value, so that nothing changes that while
   * another federate's thread reads it, and that thread may destroy it. If not, it is encoded. */
  bool (*is_shareable)(const lfrt_slot* slot);
} lfrt_type;

/* ---- Classes ---- */

/* The runtime's side of one reactor. It lives as long as its run, as slots do. */
typedef struct lfrt_instance lfrt_instance;

enum { LFRT_BODY = 0, LFRT_DEADLINE_HANDLER = 1, LFRT_TARDY_HANDLER = 2 };

/* Indices are positions in the lists of the compiler's `Class`. A function that a class has no use
 * for may be null. Calls on one instance never overlap, but may come from different threads. */
typedef struct lfrt_class {
  /* One for each member. */
  const lfrt_type* member_types;
  size_t member_count;
  /* Evaluates a child's arguments and returns its `self`. Parents are created before children. */
  void* (*create_child)(void* self, uint32_t child, size_t bank_index, const lfrt_instance* instance);
  void (*react)(void* self, uint32_t reaction, uint32_t body);
  void (*watchdog_expired)(void* self, uint32_t watchdog);
  /* Initialises again the `reset state` variables of a mode. With LFRT_NO_MODE it does so for those
   * outside the modes, when a mode around the whole reactor is reset. */
  void (*reset_state)(void* self, uint32_t mode);
  /* Called after the last tag, children first. */
  void (*destroy)(void* self);
  /* Write the state for a checkpoint, and set it from what was written. Both are null if there is
   * none to save. They are called between tags, with nothing locked, and `restore_state` only after
   * the `startup` reactions have run. They return null, or the reason for failing, valid until the
   * thread's next call. The bytes may be unaligned, and come from a file: check them. */
  const char* (*save_state)(void* self, lfrt_writer* writer);
  const char* (*restore_state)(void* self, const uint8_t* bytes, size_t size);
} lfrt_class;

#define LFRT_NO_MODE UINT32_MAX

/* ---- Modules ---- */

/* The classes of one language. A module serves one federate at a time: where a process has several
 * that need it, each gets a copy of its library, with globals of its own. */
typedef struct lfrt_module {
  /* LFRT_VERSION */
  uint32_t version;
  /* The view's `index`. */
  uint32_t index;
  const lfrt_class* classes;
  size_t class_count;
  /* Returns the `self` of the main reactor, whose class is the first. */
  void* (*create_main)(const lfrt_instance* instance);
  /* The runtime sets it before it creates a reactor, and makes it null when the run is destroyed. */
  const lfrt_federate* federate;
} lfrt_module;

/* A module that is built as a library exports `lfrt_module* lf_module(void)`, which may be called
 * again for a later run. One that is built as an executable calls this from its `main`. It takes
 * over the process's signals and streams, loads the process's other modules, runs them all, and
 * returns the exit status. `argv[0]` is the command's name. */
int lfrt_main(lfrt_module* module, int argc, const char* const* argv);

/* Zeroed memory that lasts as long as the run, since a thread may use a reactor after its end. These
 * two take no null. */
void* lfrt_allocate(const lfrt_federate* federate, size_t size, size_t align);
/* Has `cleanup` called just before that memory is freed, newest first. A `main` frees nothing. */
void lfrt_on_destroy(const lfrt_federate* federate, void (*cleanup)(void* data), void* data);

/* The federate that null stands for, or null. */
const lfrt_federate* lfrt_calling_federate(void);
/* A run's memory and modules stay until it is destroyed and each retain has had its release. */
void lfrt_retain(const lfrt_federate* federate);
/* It may unload the module, so a module that can be unloaded uses the second form. */
void lfrt_release(const lfrt_federate* federate);
void lfrt_release_at_thread_exit(const lfrt_federate* federate);

/* ---- Bindings ----
 * A module that is not machine code, but that any thread can call, has a binding: a library in
 * `lib/` that stays loaded, and exports
 *
 *   lfrt_module* lf_open_module(const char* folder, const char* interpreter, const char** error);
 *
 * That makes a new module from its folder in `lib/`, or gives null and the reason. If the binding
 * does not load, the process lacks its interpreter, and the folder's command `find-interpreter` is
 * run. That prints two lines: a library to load first, and then `interpreter`, which is otherwise
 * empty. */

/* lfrt_main, for a process that such an interpreter has started. `directory` is the output folder,
 * and `argv[0]` is the executable's name in `bin/`. */
int lfrt_bound_main(lfrt_module* module, const char* directory, int argc, const char* const* argv);

/* ---- Interpreters ----
 * An interpreter does what lfrt_main does in parts, since it has an event loop of its own. */

/* Takes over the process whose first module has the index `module`, and starts those of its
 * federates that are not interpreted. `directory` is the output folder, and `argv[0]` is the
 * executable's name in `bin/`. */
void lfrt_begin_main(uint32_t version, uint32_t module, const char* directory, int argc,
                     const char* const* argv);
/* The name of the module of one of the interpreted federates, or null past the last. Each needs a
 * thread, and position 0 is for the module above, unless a replay has cut its federate out. */
const char* lfrt_interpreted_module(size_t position);

typedef struct lfrt_driver lfrt_driver;
/* Creates that federate's reactors and waits for the start. `module` must last as long as the
 * process. From now on the runtime calls it only inside lfrt_drive, on this thread. Returns null if
 * the federate has failed. */
lfrt_driver* lfrt_attach(size_t position, lfrt_module* module, void (*wake)(void* context),
                         void* context);
/* Returns after about `budget`, or when there is nothing to do. After LFRT_WAITING, `wake` is called
 * from some thread when it is time to call again. After LFRT_FINISHED the driver is gone. */
enum { LFRT_RUNNABLE = -1, LFRT_WAITING = -2, LFRT_FINISHED = 0 };
int lfrt_drive(lfrt_driver* driver, int64_t budget);

/* The body of a reaction that awaits calls this if it returns before it is done. lfrt_drive then
 * gives LFRT_WAITING, and calls no `wake`, until lfrt_end_awaiting. */
void lfrt_begin_awaiting(void);
void lfrt_end_awaiting(lfrt_driver* driver);
/* Meanwhile, calls on the driver's thread count as that reaction's only while this is set. */
void lfrt_act_as_awaiting(lfrt_driver* driver, bool is_set);

/* Waits until every federate of the process has ended, and returns the exit status. */
int lfrt_end_main(void);

/* ---- Creating an instance ---- */

/* The slots of a member: one for an action or a plain port, and otherwise one for each channel of
 * each reactor in the bank, reactor by reactor. */
lfrt_slot* const* lfrt_slots(const lfrt_instance* instance, uint32_t member, size_t* count);
/* Has the runtime keep track of which of a member's slots are present. Returns null if it is as
 * quick to look at each, or if the reactor's own reactions set them. */
typedef struct lfrt_channels lfrt_channels;
const lfrt_channels* lfrt_watch_channels(const lfrt_instance* instance, uint32_t member);
/* How many reactors a child stands for: 1 unless it is a bank. */
size_t lfrt_bank_width(const lfrt_instance* instance, uint32_t child);
/* Gives the value of one of the class's `computed_times`. Call it for each, before returning. */
void lfrt_define_time(const lfrt_instance* instance, uint32_t index, int64_t time);
/* Has the instance called only on the thread that creates it, for state that cannot leave that.
 * Fails if it has a watchdog or is in an enclave. */
void lfrt_confine(const lfrt_instance* instance);
/* "b[2]", and "Main.a.b[2]". */
const char* lfrt_name(const lfrt_instance* instance);
const char* lfrt_full_name(const lfrt_instance* instance);

/* A parameter's value that is set from outside, or that the runtime has computed. It takes the
 * place of any argument or default. If its type is portable, it has been checked, and `bytes` is
 * its value in the wire format. */
typedef struct lfrt_argument {
  /* For an error: "--gain", or "--set arm.gain". */
  const char* flag;
  const char* text;
  const uint8_t* bytes;
  size_t size;
} lfrt_argument;
/* Null if the parameter is left to the class. It lasts as long as the run. */
const lfrt_argument* lfrt_argument_of(const lfrt_instance* instance, uint32_t parameter);

/* ---- What reactions call ---- */

lfrt_tag lfrt_current_tag(const lfrt_federate* federate);
int64_t lfrt_start_time(const lfrt_federate* federate);
/* The federate's own first tag, which is later than the start if it joined a run under way. */
lfrt_tag lfrt_first_tag(const lfrt_federate* federate);
/* Whether the federate has been restarted, and is repeating what it did before. */
bool lfrt_is_replaying(const lfrt_federate* federate);
/* What a reaction reads of it is recorded, and a replay gives it the same. */
int64_t lfrt_physical_time(const lfrt_federate* federate);
/* The run's physical time since its start, even if it is a replay. */
int64_t lfrt_run_time(const lfrt_federate* federate);
/* How many nanoseconds of physical time pass in a real one. */
double lfrt_speed(const lfrt_federate* federate);
/* Whether the current tag is the last. */
bool lfrt_is_last_tag(const lfrt_federate* federate);
bool lfrt_timer_is_present(const lfrt_instance* instance, uint32_t timer);
/* The first position from `from` on whose slot is present, or -1. */
ptrdiff_t lfrt_next_channel(const lfrt_channels* channels, size_t from);

/* These concern the latest value of an input or an action with `@keep`, which stays in its slot
 * after its tag. How many were skipped just before it: 0 for a slot with no `@keep`. */
uint64_t lfrt_skipped(const lfrt_slot* slot);
/* Whether it has had one. This and the next fail as lfrt_report_failure does if the slot is fed
 * with no `@keep`. */
bool lfrt_has_latest(const lfrt_slot* slot);
/* How long ago it was sent or scheduled, or INT64_MAX if there has been none. */
int64_t lfrt_age(const lfrt_slot* slot);

/* `value` is null or points to the inline bytes. The event takes its own reference to `token`; one
 * that nobody refers to is destroyed if the event is dropped. Returns whether it was kept. */
bool lfrt_schedule(const lfrt_slot* action, int64_t extra_delay, const void* value, size_t length,
                   lfrt_token* token);
/* Ends the program `delay` after the current tag (a microstep for 0), or at the first later tag
 * that every federate can still stop at. */
void lfrt_request_stop(const lfrt_federate* federate, int64_t delay);
/* Ends this federate a microstep after the current tag, or as soon after that as it can. The others
 * go on. */
void lfrt_leave(const lfrt_federate* federate);
/* Makes the exit status 1 when the program ends. */
void lfrt_mark_failed(const lfrt_federate* federate);
/* Fails the federate with the message, and with the reaction and the tag if one is running. None
 * of its code is called again. If lfrt_main runs it and no other, the process exits with status 1. */
void lfrt_report_failure(const lfrt_federate* federate, const char* message);
/* The same, and then it jumps out of the runtime's call into the module, as longjmp does. Outside
 * such a call it sleeps for ever. If there is no federate, it exits. */
__attribute__((noreturn)) void lfrt_fail(const lfrt_federate* federate, const char* message);
/* While the sum of `change` is positive, running out of events does not end the program. */
void lfrt_keep_alive(const lfrt_federate* federate, int32_t change);

void lfrt_set_mode(const lfrt_instance* instance, uint32_t mode, bool history);
void lfrt_watchdog_start(const lfrt_instance* instance, uint32_t watchdog, int64_t extra_timeout);
void lfrt_watchdog_stop(const lfrt_instance* instance, uint32_t watchdog);
/* These two concern the reaction that the calling thread is running. */
bool lfrt_check_deadline(bool invoke_handler);
void lfrt_update_deadline(int64_t deadline);

/* How long the calling thread's federate or enclave waits for its inputs. To set it does nothing
 * where coordination is centralized and it has no `@maxwait`. */
int64_t lfrt_maxwait(const lfrt_federate* federate);
void lfrt_set_maxwait(const lfrt_federate* federate, int64_t maxwait);

/* If the run is traced, these add an instant, and a value of a counter. `name` may be null. */
void lfrt_trace_event(const lfrt_federate* federate, const char* name);
void lfrt_trace_value(const lfrt_federate* federate, const char* name, int64_t value);

size_t lfrt_workers(const lfrt_federate* federate);
/* 0 for errors alone, then warnings, information, logging and debugging. */
int32_t lfrt_log_level(const lfrt_federate* federate);
/* Whether that level is from the command line. */
bool lfrt_has_logging_flag(const lfrt_federate* federate);
const char* lfrt_federation_id(const lfrt_federate* federate);
/* The output folder, as an absolute path. */
const char* lfrt_directory(const lfrt_federate* federate);
/* This federate's position among the program's, from 0, and how many there are. */
uint32_t lfrt_federate_index(const lfrt_federate* federate);
uint32_t lfrt_federate_count(const lfrt_federate* federate);

#ifdef __cplusplus
}
#endif
#endif
