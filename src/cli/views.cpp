#include "cli/views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <unordered_map>

#include "base/units.hpp"

namespace fifomux {
namespace {

constexpr std::array<const char*, 4> kShades{"░", "▒", "▓", "█"};
constexpr std::array<const char*, 4> kAsciiShades{".", ":", "*", "#"};
constexpr std::array<Style, 4> kHeat{Style::kCool, Style::kWarm, Style::kHot, Style::kHottest};

/// For each of the tracks, its total in each of `width` columns.
using Charts = std::unordered_map<const Track*, std::vector<Total>>;
Charts charts_of(const Timeline& timeline, std::span<const Track* const> tracks,
                 const Columns& columns, std::size_t width) {
  Charts charts;
  for (const Track* track : tracks) charts[track].resize(width);
  const auto aggregation =
      tracks.size() == 1 ? std::optional(tracks[0]->aggregation) : std::nullopt;
  timeline.visit(aggregation, columns.span(width),
                 [&](const Track& track, WallTime time, const Total& total) {
                   const auto chart = charts.find(&track);
                   if (chart != charts.end()) {
                     chart->second[columns.of(time)].add(track.kind, total);
                   }
                 });
  return charts;
}

std::string value_text(const Track& track, std::optional<double> value) {
  return value ? amount_text(*value * track.scale, track.unit) : "-";
}

std::string bucket_label(const Track& track, const Bucket& bucket) {
  if (bucket.low == Bucket::kNoLow) {
    return "<=" + value_text(track, static_cast<double>(bucket.high));
  }
  return (bucket.high == Bucket::kNoHigh ? ">=" : "") +
         value_text(track, static_cast<double>(bucket.low));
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

double count_in(const Histogram& histogram, const Bucket& row) {
  Int128 count = 0;
  for (const Bucket& bucket : histogram.buckets()) {
    if (bucket.high >= row.low && bucket.high <= row.high) count += bucket.count;
  }
  return static_cast<double>(count);
}

}  // namespace

ScreenLines inputs_view(const Cells& table, std::size_t selected, Canvas canvas) {
  constexpr std::size_t kOtherColumns = 62;
  constexpr std::size_t kCells = 8;
  std::size_t longest = 0;
  for (const auto& row : table) longest = std::max(longest, row.front().size());
  const std::size_t name_width =
      std::min(longest + 1, std::max<std::size_t>(minus_or_zero(canvas.width, kOtherColumns), 12));
  ScreenLines lines;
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

ScreenLines series_view(const Timeline& timeline, std::vector<const Track*> series,
                        const Columns& columns, std::size_t scrolled, Canvas canvas) {
  // Over a few columns, so that rows do not jump about.
  constexpr std::size_t kRanked = 5;
  std::unordered_map<const Track*, Total> recent;
  timeline.visit({}, columns.span(kRanked), [&](const Track& track, WallTime, const Total& total) {
    if (track.kind < Track::Kind::kHistogram) recent[&track].add(track.kind, total);
  });
  std::ranges::stable_sort(series, std::greater(), [&](const Track* track) {
    const auto found = recent.find(track);
    return found != recent.end() ? found->second.value() : std::nullopt;
  });
  std::span<const Track* const> shown =
      std::span(series).subspan(std::min(scrolled, series.size()));
  shown = shown.first(std::min(shown.size(), minus_or_zero(canvas.height, 2)));

  constexpr std::size_t kValueWidth = 7;
  std::size_t name_width = 8;
  std::size_t value_width = kValueWidth;
  for (const Track* track : shown) {
    name_width = std::max(name_width, std::min(track->name.size(), canvas.width * 2 / 5));
    value_width =
        std::max(value_width, std::min(amount_text(-123e3, track->unit).size(), 2 * kValueWidth));
  }
  const std::size_t indent = name_width + value_width + 3;
  const std::size_t width = std::max<std::size_t>(minus_or_zero(canvas.width, indent + 1), 1);
  const auto start = [&](std::string_view name, const std::string& value) {
    return fmt::format("{} {:>{}}  ", fitted(name, name_width),
                       fitted(value, std::min(value.size(), value_width)), value_width);
  };
  ScreenLines lines{
      {{start("SERIES", "LAST") + "EACH " + duration_text(columns.step), Style::kHeading}}};
  Charts charts = charts_of(timeline, shown, columns, width);
  for (const Track* track : shown) {
    std::vector<std::optional<double>> values;
    for (const Total& total : charts[track]) values.push_back(total.value());
    lines.push_back({{start(track->name, value_text(*track, values.front()))},
                     {sparkline(values, canvas.unicode), Style::kChart}});
  }
  lines.push_back({{std::string(indent, ' ') + time_axis(columns, width)}});
  return lines;
}

ScreenLines heat_map_view(const Timeline& timeline, const Track& track, const Columns& columns,
                          Canvas canvas) {
  constexpr std::size_t kLabelWidth = 8;
  constexpr std::size_t kBesideChart = 20;
  const std::size_t width = std::max<std::size_t>(minus_or_zero(canvas.width, kBesideChart), 1);
  const std::vector<Total> totals = charts_of(timeline, std::array{&track}, columns, width)[&track];
  Histogram all;
  for (const Total& total : totals) all.add(total.histogram);
  const auto last =
      std::ranges::find_if(totals, [](const Total& each) { return each.amount != 0; });
  const Histogram& latest = last != totals.end() ? last->histogram : all;
  const auto p50 = latest.percentile(50);
  const auto p99 = latest.percentile(99);
  ScreenLines lines{{{fitted(fmt::format("{}   count {} in {}   p50 {}   p99 {}", track.name,
                                         short_number(static_cast<double>(latest.count())),
                                         duration_text(columns.step), value_text(track, p50),
                                         value_text(track, p99)),
                             canvas.width),
                      Style::kHeading}}};

  const std::vector<Bucket> rows =
      heat_rows(all, std::max<std::size_t>(minus_or_zero(canvas.height, 4), 1));
  double hottest = 0;
  for (const Bucket& row : rows) {
    for (const Total& total : totals) hottest = std::max(hottest, count_in(total.histogram, row));
  }
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    const std::string label = bucket_label(track, *row);
    ScreenLine& line = lines.emplace_back();
    // The heading has any unit that is a word.
    line.push_back({fmt::format("{:>{}} {}", label.substr(0, label.find(' ')), kLabelWidth,
                                canvas.unicode ? "│" : "|")});
    for (auto total = totals.rbegin(); total != totals.rend(); ++total) {
      // By the square root, so that a rare slow call shows beside thousands of fast ones.
      const double count = count_in(total->histogram, *row);
      const auto level =
          count > 0 ? static_cast<std::size_t>(std::sqrt(count / hottest) * 3.999) : 0;
      line.push_back(
          {count <= 0 ? " " : (canvas.unicode ? kShades : kAsciiShades)[level], kHeat[level]});
    }
    line.push_back(
        {fmt::format("{}{}", holds(*row, p50) ? " p50" : "", holds(*row, p99) ? " p99" : "")});
  }
  for (const int percent : {50, 99}) {
    std::vector<std::optional<double>> values;
    values.reserve(width);
    for (const Total& total : totals) values.push_back(total.histogram.percentile(percent));
    lines.push_back({{fmt::format("{:>{}}  ", fmt::format("p{}", percent), kLabelWidth)},
                     {sparkline(values, canvas.unicode), Style::kChart}});
  }
  lines.push_back({{std::string(kLabelWidth + 2, ' ') + time_axis(columns, width)}});
  return lines;
}

}  // namespace fifomux
