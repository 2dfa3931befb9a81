#include "cli/history.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/text.hpp"

namespace fifomux {

std::vector<std::string> split_cells(std::string_view line) {
  std::vector<std::string> cells;
  while (!line.empty()) cells.emplace_back(take_until(line, '\t'));
  return cells;
}

History::Tick& History::tick_at(std::int64_t time) {
  constexpr std::size_t kMostTicks = 300;
  if (ticks_.empty() || ticks_.back().time < time) ticks_.push_back({time});
  if (ticks_.size() > kMostTicks) ticks_.pop_front();
  return ticks_.back();
}

void History::read(std::string_view line) {
  const std::vector<std::string> cells = split_cells(line);
  const bool is_bucket = cells.size() == 6 && cells[0] == "bucket";
  if (!is_bucket && (cells.size() != 4 || (cells[0] != "value" && cells[0] != "scale"))) return;
  const auto integer = [&](std::size_t index) { return parse_int64(cells[index]).value_or(0); };
  Tick& tick = tick_at(integer(1));
  const double number = std::strtod(cells.back().c_str(), nullptr);
  cells[0] == "scale" ? tick.scales[cells[2]] = number : tick.values[cells[2]] += number;
  if (is_bucket) tick.histograms[cells[2]].add({integer(3), integer(4), integer(5)});
}

double History::scale_of(const std::string& name) const {
  for (auto tick = ticks_.rbegin(); tick != ticks_.rend(); ++tick) {
    if (const auto found = tick->scales.find(name); found != tick->scales.end()) {
      return found->second;
    }
  }
  return 1;
}

std::vector<std::string> History::ranking(bool of_histograms) const {
  // Over a few ticks, so that rows do not jump about.
  constexpr std::size_t kTicksRanked = 5;
  std::map<std::string, double> sums;
  for (std::size_t index = ticks_.size() - std::min(ticks_.size(), kTicksRanked);
       index < ticks_.size(); ++index) {
    for (const auto& [name, value] : ticks_[index].values) {
      if (ticks_[index].histograms.contains(name) == of_histograms) sums[name] += value;
    }
  }
  std::vector<std::string> names;
  names.reserve(sums.size());
  for (const auto& [name, sum] : sums) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return sums[name]; });
  return names;
}

}  // namespace fifomux
