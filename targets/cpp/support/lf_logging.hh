// `reactor::log::Info() << ...` writes one whole line, if the run's `logging` asks for that level.
#pragma once

#include <cstdio>
#include <memory>
#include <sstream>

#include "lf_time.hh"

namespace reactor::log {

class Line {
  // Null for a level that is not shown, which then costs no stream.
  std::unique_ptr<std::ostringstream> text_;

  [[gnu::noinline]] void begin(const char* prefix) {
    text_ = std::make_unique<std::ostringstream>();
    *text_ << prefix;
  }

  [[gnu::noinline]] void end() {
    const std::string line = text_->str() + '\n';
    text_.reset();
    // Where both streams go to one place, earlier output stays earlier.
    std::fflush(stdout);
    std::fwrite(line.data(), 1, line.size(), stderr);
  }

protected:
  Line(int level, const char* prefix) {
    if (level <= lfrt_log_level(lf_support::federate())) {
      begin(prefix);
    }
  }

public:
  ~Line() {
    if (text_) {
      end();
    }
  }

  template <class T> Line& operator<<(const T& part) {
    if (text_) {
      *text_ << part;
    }
    return *this;
  }

  // For `std::endl` and its like, which are templates.
  Line& operator<<(std::ostream& (*manipulator)(std::ostream&)) {
    return operator<< <decltype(manipulator)>(manipulator);
  }
};

struct Error : Line {
  Error() : Line(0, "[ERROR] ") {}
};

struct Warn : Line {
  Warn() : Line(1, "[WARN]  ") {}
};
using Warning = Warn;

struct Info : Line {
  Info() : Line(2, "[INFO]  ") {}
};

struct Debug : Line {
  Debug() : Line(4, "[DEBUG] ") {}
};

} // namespace reactor::log
