// All that a reactor's code can use without an #include.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "lf_logging.hh"
#include "lf_ports.hh"
#include "lf_reactor.hh"

using namespace std::chrono_literals;
using namespace reactor::operators;
