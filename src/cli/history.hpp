#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "metric/histogram.hpp"

namespace fifomux {

/// What one input has printed lately. A tick is a second in which some block came.
class History {
 public:
  struct Tick {
    std::int64_t time = 0;
    std::map<std::string, double> values;  // for a histogram, its count
    std::map<std::string, Histogram> histograms;
    std::map<std::string, double> scales;
  };

  /// Takes one line of the answer to `watch`; see daemon/control.hpp.
  void read(std::string_view line);

  /// The oldest first.
  [[nodiscard]] const std::deque<Tick>& ticks() const { return ticks_; }
  /// The factor for a histogram's bounds.
  [[nodiscard]] double scale_of(const std::string& name) const;
  /// The series, largest first by their last few ticks.
  [[nodiscard]] std::vector<std::string> ranking(bool of_histograms) const;

 private:
  Tick& tick_at(std::int64_t time);

  std::deque<Tick> ticks_;
};

std::vector<std::string> split_cells(std::string_view line);

}  // namespace fifomux
