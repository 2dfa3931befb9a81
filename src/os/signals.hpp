#pragma once

#include <functional>
#include <initializer_list>

#include "os/loop.hpp"

namespace fifomux {

/// Delivers signals as events of the loop, and turns SIGPIPE and SIGXFSZ into failed writes.
class Signals {
 public:
  Signals(Loop& loop, std::initializer_list<int> numbers, std::function<void(int)> callback);

 private:
  Watch watch_;
};

}  // namespace fifomux
