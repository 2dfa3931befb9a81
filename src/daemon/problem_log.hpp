#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "os/log.hpp"
#include "os/loop.hpp"

namespace fifomux {

/// The current problems with inputs. Each is logged once, when it appears.
class ProblemLog {
 public:
  /// `problems` replaces those given before.
  void update(std::set<std::string> problems, Instant now);
  [[nodiscard]] const std::set<std::string>& current() const { return current_; }

 private:
  std::set<std::string> current_;
  std::size_t new_this_minute_ = 0;
  Instant minute_ends_;
  log::Tally suppressed_;
};

}  // namespace fifomux
