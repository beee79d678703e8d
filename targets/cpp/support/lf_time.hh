// Times and tags, and how they print.
#pragma once

#include <chrono>
#include <cstdio>
#include <ctime>
#include <ostream>
#include <tuple>

#include "lf_base.hh"

namespace reactor {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::time_point<std::chrono::system_clock, Duration>;
using mstep_t = unsigned long;

// What a reaction reads of it is recorded, so a replay reads the same.
inline TimePoint get_physical_time() {
  return TimePoint(Duration(lfrt_physical_time(lf_support::federate())));
}

class Tag {
  TimePoint time_point_;
  mstep_t micro_step_ = 0;

  auto key() const { return std::tie(time_point_, micro_step_); }

public:
  Tag() = default;
  Tag(TimePoint time, mstep_t micro_step) : time_point_(time), micro_step_(micro_step) {}
  explicit Tag(lfrt_tag tag) : Tag(TimePoint(Duration(tag.time)), tag.microstep) {}

  const TimePoint& time_point() const { return time_point_; }
  const mstep_t& micro_step() const { return micro_step_; }

  // The tag of an event that is scheduled at this one.
  Tag delay(Duration by = Duration::zero()) const {
    return by == Duration::zero() ? Tag(time_point_, micro_step_ + 1) : Tag(time_point_ + by, 0);
  }

  bool operator==(const Tag& other) const { return key() == other.key(); }
  bool operator!=(const Tag& other) const { return key() != other.key(); }
  bool operator<(const Tag& other) const { return key() < other.key(); }
  bool operator>(const Tag& other) const { return key() > other.key(); }
  bool operator<=(const Tag& other) const { return key() <= other.key(); }
  bool operator>=(const Tag& other) const { return key() >= other.key(); }
};

using LogicalTime = Tag;

inline namespace operators {

inline std::ostream& operator<<(std::ostream& out, std::chrono::seconds time) {
  return out << time.count() << " secs";
}

inline std::ostream& operator<<(std::ostream& out, std::chrono::milliseconds time) {
  return out << time.count() << " msecs";
}

inline std::ostream& operator<<(std::ostream& out, std::chrono::microseconds time) {
  return out << time.count() << " usecs";
}

inline std::ostream& operator<<(std::ostream& out, Duration time) {
  return out << time.count() << " nsecs";
}

// In local time, as `2027-01-02 11:30:00.000000000`.
inline std::ostream& operator<<(std::ostream& out, TimePoint time) {
  constexpr long long second = 1'000'000'000;
  const long long nanos = time.time_since_epoch().count();
  const long long fraction = (nanos % second + second) % second;
  const std::time_t seconds = nanos / second - (nanos % second < 0);
  std::tm parts{};
  char text[64];
  const std::size_t size = std::strftime(text, sizeof text, "%F %T", localtime_r(&seconds, &parts));
  std::snprintf(text + size, sizeof text - size, ".%09lld", fraction);
  return out << text;
}

inline std::ostream& operator<<(std::ostream& out, const Tag& tag) {
  return out << '[' << tag.time_point() << ", " << tag.micro_step() << ']';
}

} // namespace operators
} // namespace reactor

namespace lf_support {

template <class Rep, class Period> std::int64_t nanos(std::chrono::duration<Rep, Period> time) {
  return std::chrono::duration_cast<reactor::Duration>(time).count();
}

} // namespace lf_support
