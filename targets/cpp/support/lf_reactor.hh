// What a reaction can ask of its reactor and of the program.
#pragma once

#include "lf_time.hh"

namespace reactor {

class StartupTrigger {
  bool is_present_;

public:
  explicit StartupTrigger(bool is_present) : is_present_(is_present) {}
  bool is_present() const { return is_present_; }
};

struct ShutdownTrigger {
  bool is_present() const { return lfrt_is_last_tag(lf_support::federate()); }
};

class Timer {
  const lfrt_instance* instance_;
  std::uint32_t index_;

public:
  Timer(const lfrt_instance* instance, std::uint32_t index) : instance_(instance), index_(index) {}
  bool is_present() const { return lfrt_timer_is_present(instance_, index_); }
};

class Watchdog {
  const lfrt_instance* instance_;
  std::uint32_t index_;

public:
  Watchdog(const lfrt_instance* instance, std::uint32_t index)
      : instance_(instance), index_(index) {}
  // It expires its own timeout, and `extra`, after the current tag.
  void start(Duration extra = Duration::zero()) {
    lfrt_watchdog_start(instance_, index_, extra.count());
  }
  void stop() { lfrt_watchdog_stop(instance_, index_); }
};

class Mode {
  const lfrt_instance* instance_;
  std::uint32_t index_;
  bool keeps_history_;

public:
  Mode(const lfrt_instance* instance, std::uint32_t index, bool keeps_history)
      : instance_(instance), index_(index), keeps_history_(keeps_history) {}
  // Makes it the active one, from the next tag.
  void set() const { lfrt_set_mode(instance_, index_, keeps_history_); }
};

class Environment {
  static const lfrt_federate* federate() { return lf_support::federate(); }

public:
  // Both end the whole program a microstep from now. Any thread may call either.
  void sync_shutdown() const { lfrt_request_stop(federate(), 0); }
  void async_shutdown() const { sync_shutdown(); }
  // Ends this federate alone. The others go on.
  void leave() const { lfrt_leave(federate()); }

  unsigned num_workers() const { return lfrt_workers(federate()); }
  Tag logical_time() const { return Tag(lfrt_current_tag(federate())); }
  Tag start_tag() const { return Tag(lfrt_tag{lfrt_start_time(federate()), 0}); }
  // Later than the start, for a federate that has joined a run under way.
  Tag first_tag() const { return Tag(lfrt_first_tag(federate())); }
  // Whether the federate has been restarted, and is repeating what it did before.
  bool is_replaying() const { return lfrt_is_replaying(federate()); }
  std::string federation_id() const { return lfrt_federation_id(federate()); }

  Duration maxwait() const { return Duration(lfrt_maxwait(federate())); }
  void set_maxwait(Duration time) const { lfrt_set_maxwait(federate(), time.count()); }

  // In a trace, an event is an instant, and a value is a counter.
  void trace_event(const char* name) const { lfrt_trace_event(federate(), name); }
  void trace_value(const char* name, std::int64_t value) const {
    lfrt_trace_value(federate(), name, value);
  }
};

} // namespace reactor

namespace lf_support {

// The base of each reactor's class, so a reaction calls these by their bare names.
class lf_Scope {
public:
  lf_Scope(const lfrt_instance* instance, std::size_t position)
      : lf_instance(instance), lf_position(position) {}
  lf_Scope(const lf_Scope&) = delete;

  std::string name() const { return lfrt_name(lf_instance); }
  std::string fqn() const { return lfrt_full_name(lf_instance); }

  static reactor::Environment* environment() {
    static reactor::Environment only;
    return &only;
  }
  static void request_stop() { environment()->sync_shutdown(); }

  static reactor::Tag get_tag() { return environment()->logical_time(); }
  static reactor::mstep_t get_microstep() { return get_tag().micro_step(); }
  static reactor::TimePoint get_logical_time() { return get_tag().time_point(); }
  static reactor::TimePoint get_physical_time() { return reactor::get_physical_time(); }
  static reactor::Duration get_elapsed_logical_time() {
    return get_logical_time() - environment()->start_tag().time_point();
  }
  static reactor::Duration get_elapsed_physical_time() {
    return get_physical_time() - environment()->start_tag().time_point();
  }

  // Whether the running reaction's deadline has passed by now.
  static bool check_deadline(bool invoke_handler) { return lfrt_check_deadline(invoke_handler); }
  static void update_deadline(reactor::Duration time) { lfrt_update_deadline(time.count()); }

  const lfrt_instance* const lf_instance;
  // In its bank.
  const std::size_t lf_position;
};

} // namespace lf_support
