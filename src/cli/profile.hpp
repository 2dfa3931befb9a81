#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "history/timeline.hpp"

namespace fifomux {

/// The sums of one aggregation's stacks over some time.
struct Profile {
  struct Request {
    std::optional<std::string> aggregation;
    std::optional<Duration> last;
    Duration ago{};
  };

  /// Throws std::runtime_error, which says what to ask for instead.
  Profile(const std::string& input, const Timeline& timeline, const Request& request);

  [[nodiscard]] std::string folded() const;
  /// Gzipped. Throws SettingError if fifomux was built without the libraries.
  [[nodiscard]] std::string pprof() const;

  std::vector<std::pair<std::string_view, double>> stacks;  // folded; views of the timeline
  std::string unit;
  TimeSpan span;
  bool lacks_start = false;  // of the time that was asked for
};

}  // namespace fifomux
