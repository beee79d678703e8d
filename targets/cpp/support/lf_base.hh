// What every other header builds on: the module, and errors.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "lf_runtime.h"

extern "C" __attribute__((visibility("hidden"))) lfrt_module lf_this_module;

namespace lf_support {

inline const lfrt_federate* federate() { return lf_this_module.federate; }

// The place of the call that has this as a default argument.
struct Place {
  const char* file;
  int line;
  static Place here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

// The one way in to what the API keeps private.
struct Access;

} // namespace lf_support

namespace reactor {

// A misuse of the API. Like any exception, it fails the run unless the reaction catches it.
class ValidationError : public std::runtime_error {
public:
  explicit ValidationError(std::string_view message) : std::runtime_error(std::string(message)) {}
};

} // namespace reactor

namespace lf_support {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse(std::string_view message) {
  throw reactor::ValidationError(message);
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse(std::string_view message, Place place) {
  refuse(std::string(message) + ", at " + place.file + ":" + std::to_string(place.line));
}

} // namespace lf_support

namespace reactor {

inline void validate(bool condition, std::string_view message,
                     lf_support::Place place = lf_support::Place::here()) {
  if (!condition) {
    lf_support::refuse(message, place);
  }
}

} // namespace reactor
