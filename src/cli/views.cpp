#include "cli/views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <optional>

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

namespace {

using Glyphs = std::array<const char*, 8>;
constexpr Glyphs kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr Glyphs kAsciiBars{"_", ".", ",", ":", "-", "=", "*", "#"};
constexpr std::array<const char*, 4> kShades{"░", "▒", "▓", "█"};
constexpr std::array<const char*, 4> kAsciiShades{".", ":", "*", "#"};
constexpr std::array<Style, 4> kHeat{Style::kCool, Style::kWarm, Style::kHot, Style::kHottest};

/// The daemon sends only ASCII, so a byte is a column.
std::string fitted(const std::string& text, std::size_t width) {
  if (text.size() <= width) return text + std::string(width - text.size(), ' ');
  return width == 0 ? "" : text.substr(0, width - 1) + '~';
}

std::size_t minus_or_zero(std::size_t from, std::size_t taken) {
  return from - std::min(from, taken);
}

/// One glyph for each of the last `width` ticks, with the newest at the right.
template <typename ValueAt>
std::string sparkline(const History& history, std::size_t width, bool unicode, ValueAt value_at) {
  std::vector<std::optional<double>> values;
  double low = 0;
  double high = 0;
  for (std::size_t index = minus_or_zero(history.ticks().size(), width);
       index < history.ticks().size(); ++index) {
    const double value = values.emplace_back(value_at(history.ticks()[index])).value_or(0);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  std::string line(width - values.size(), ' ');
  for (const std::optional<double>& value : values) {
    const double share = value && high > low ? (*value - low) / (high - low) : 0;
    line += value ? (unicode ? kBars : kAsciiBars)[static_cast<std::size_t>(std::lround(share * 7))]
                  : " ";
  }
  return line;
}

std::string bucket_label(const Bucket& bucket, double scale) {
  const auto text = [=](std::int64_t bound) {
    return short_number(static_cast<double>(bound) * scale);
  };
  if (bucket.low == Bucket::kNoLow) return "<=" + text(bucket.high);
  return (bucket.high == Bucket::kNoHigh ? ">=" : "") + text(bucket.low);
}

/// The buckets that ever had a count and those between, with neighbours joined to fit `height`.
std::vector<Bucket> heat_rows(const Histogram& all, std::size_t height) {
  std::span<const Bucket> used = all.buckets();
  while (!used.empty() && used.front().count == 0) used = used.subspan(1);
  while (!used.empty() && used.back().count == 0) used = used.first(used.size() - 1);
  const std::size_t joined = (used.size() + height - 1) / height;
  std::vector<Bucket> rows;
  for (std::size_t index = 0; index < used.size(); ++index) {
    if (index % joined == 0) rows.push_back({used[index].low});
    rows.back().high = used[index].high;
  }
  return rows;
}

bool holds(const Bucket& row, std::optional<double> value) {
  return value && *value >= static_cast<double>(row.low) &&
         *value < static_cast<double>(row.high) + 1;
}

double count_in(const Histogram* histogram, const Bucket& row) {
  if (histogram == nullptr) return 0;
  Int128 count = 0;
  for (const Bucket& bucket : histogram->buckets()) {
    if (bucket.high >= row.low && bucket.high <= row.high) count += bucket.count;
  }
  return static_cast<double>(count);
}

const Histogram* histogram_in(const History::Tick& tick, const std::string& name) {
  const auto found = tick.histograms.find(name);
  return found == tick.histograms.end() ? nullptr : &found->second;
}

}  // namespace

std::string short_number(double value) {
  if (constexpr double kSmall = 0.09995; value != 0 && std::abs(value) < kSmall) {
    for (const char* suffix : {"m", "u", "n"}) {
      if (std::abs(value *= 1000) >= 0.9995) return fmt::format("{:.3g}{}", value, suffix);
    }
    return "tiny";
  }
  for (const char* suffix : {"", "k", "M", "G", "T", "P", "E"}) {
    if (std::abs(value) < 999.5) return fmt::format("{:.3g}{}", value, suffix);
    value /= 1000;
  }
  return "huge";
}

std::vector<ScreenLine> inputs_view(const Cells& table, std::size_t selected, Canvas canvas) {
  constexpr std::size_t kOtherColumns = 62;
  constexpr std::size_t kCells = 8;
  std::size_t longest = 0;
  for (const auto& row : table) longest = std::max(longest, row.front().size());
  const std::size_t name_width =
      std::min(longest + 1, std::max<std::size_t>(minus_or_zero(canvas.width, kOtherColumns), 12));
  std::vector<ScreenLine> lines;
  const std::size_t scrolled = minus_or_zero(selected + 2, canvas.height);
  for (std::size_t index = 0; index < table.size() && lines.size() < canvas.height; ++index) {
    const auto& row = table[index];
    if ((index > 0 && index <= scrolled) || row.size() < kCells) continue;
    const std::string text =
        fmt::format("{} {} {:<9}{:>8}{:>8}{:>8}{:>6} {}", fitted(row[0], name_width),
                    fitted(row[1], 9), row[2], row[3], row[4], row[5], row[6], row[7]);
    const Style style = index == 0              ? Style::kHeading
                        : index == selected + 1 ? Style::kSelected
                                                : Style::kPlain;
    lines.push_back({{fitted(text, canvas.width), style}});
  }
  if (table.size() < 2) lines.push_back({{"No inputs yet. Make a FIFO in a watched directory."}});
  return lines;
}

std::vector<ScreenLine> series_view(const History& history, std::size_t scrolled, Canvas canvas) {
  const std::vector<std::string> names = history.ranking(false);
  std::size_t name_width = 8;
  for (const std::string& name : names) {
    name_width = std::max(name_width, std::min(name.size(), canvas.width * 2 / 5));
  }
  const std::size_t chart_width = minus_or_zero(canvas.width, name_width + 11);
  std::vector<ScreenLine> lines{
      {{fitted(fmt::format("{} {:>7}  {:>{}}", fitted("SERIES", name_width), "LAST",
                           "EACH TICK, UP TO NOW", chart_width),
               canvas.width),
        Style::kHeading}}};
  for (std::size_t index = scrolled; index < names.size() && lines.size() < canvas.height;
       ++index) {
    const auto value_at = [&](const History::Tick& tick) -> std::optional<double> {
      const auto found = tick.values.find(names[index]);
      return found == tick.values.end() ? std::nullopt : std::optional(found->second);
    };
    const auto last = value_at(history.ticks().back());
    lines.push_back({{fmt::format("{} {:>7}  ", fitted(names[index], name_width),
                                  last ? short_number(*last) : "-")},
                     {sparkline(history, chart_width, canvas.unicode, value_at), Style::kChart}});
  }
  return lines;
}

std::vector<ScreenLine> heat_map_view(const History& history, const std::string& name,
                                      Canvas canvas) {
  constexpr std::size_t kLabelWidth = 10;
  constexpr std::size_t kMarkWidth = 10;
  const std::size_t width = minus_or_zero(canvas.width, kLabelWidth + kMarkWidth);
  std::vector<const Histogram*> columns;
  Histogram all;
  const Histogram* latest = &all;
  for (std::size_t index = minus_or_zero(history.ticks().size(), width);
       index < history.ticks().size(); ++index) {
    if (const Histogram* histogram =
            columns.emplace_back(histogram_in(history.ticks()[index], name))) {
      all.add(*histogram);
      latest = histogram;
    }
  }
  const auto p50 = latest->percentile(50);
  const auto p99 = latest->percentile(99);
  const double scale = history.scale_of(name);
  const auto text = [=](std::optional<double> value) {
    return value ? short_number(*value * scale) : "-";
  };
  std::vector<ScreenLine> lines{
      {{fitted(
            fmt::format("{}   count {}   p50 {}   p99 {}", name,
                        short_number(static_cast<double>(latest->count())), text(p50), text(p99)),
            canvas.width),
        Style::kHeading}}};

  const std::vector<Bucket> rows =
      heat_rows(all, std::max<std::size_t>(minus_or_zero(canvas.height, 4), 1));
  double hottest = 0;
  for (const Bucket& row : rows) {
    for (const Histogram* column : columns) hottest = std::max(hottest, count_in(column, row));
  }
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    ScreenLine& line = lines.emplace_back();
    line.push_back({fmt::format("{:>8} {}{}", bucket_label(*row, scale), canvas.unicode ? "│" : "|",
                                std::string(width - columns.size(), ' '))});
    for (const Histogram* column : columns) {
      // By the square root, so that a rare slow call shows beside thousands of fast ones.
      const double count = count_in(column, *row);
      const auto level =
          count > 0 ? static_cast<std::size_t>(std::sqrt(count / hottest) * 3.999) : 0;
      line.push_back(
          {count <= 0 ? " " : (canvas.unicode ? kShades : kAsciiShades)[level], kHeat[level]});
    }
    line.push_back(
        {fmt::format("{}{}", holds(*row, p50) ? " p50" : "", holds(*row, p99) ? " p99" : "")});
  }
  lines.emplace_back();
  for (const double percent : {50.0, 99.0}) {
    const auto value_at = [&](const History::Tick& tick) {
      const Histogram* histogram = histogram_in(tick, name);
      return histogram != nullptr ? histogram->percentile(percent) : std::nullopt;
    };
    lines.push_back({{fmt::format("{:>8}  ", fmt::format("p{}", static_cast<int>(percent)))},
                     {sparkline(history, width, canvas.unicode, value_at), Style::kChart},
                     {" " + text(latest->percentile(percent))}});
  }
  return lines;
}

}  // namespace fifomux
