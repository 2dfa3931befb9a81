#include "daemon/tap_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "os/log.hpp"
#include "sink/encode/line_format.hpp"

namespace fifomux {
namespace {

/// What the sinks call a point, without the parts that all points of its input share.
std::string series_text(const SeriesCatalog& catalog, const SeriesName& name, const Point& point) {
  std::string text = catalog.aggregation();
  const auto add = [&](std::string_view part) {
    if (!part.empty()) text.append(text.empty() ? "" : ".").append(part);
  };
  add(name.path);
  add(std::string_view(point.quantity->suffix).substr(point.quantity->suffix.empty() ? 0 : 1));
  for_each_tag(catalog, name, [&](std::string_view tag, std::string_view value) {
    if (std::ranges::count(catalog.origin().tags, Tag{std::string(tag), std::string(value)}) > 0) {
      return;
    }
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", tag, value);
  });
  return log::printable(text.empty() ? catalog.origin().path : text);
}

}  // namespace

std::string tap_line(const ClosedWindow& window, const Point& point, const SeriesName& name) {
  const auto catalog = window.catalog();
  const Origin& origin = catalog->origin();
  std::string line = fmt::format(
      "point: {}{} {} {} source={}", with_path(name_head(origin, catalog->aggregation()), name),
      point.suffix(), point.value.text(), time_text(window.time()), origin.source);
  for_each_tag(*catalog, name, [&](std::string_view tag, std::string_view value) {
    line += fmt::format(" {}=\"{}\"", tag, value);
  });
  return log::printable(line) + '\n';
}

std::string watch_lines(const ClosedWindow& block, const Point& point, const SeriesName& name) {
  const std::string subject =
      time_text(block.time()) + '\t' + series_text(*block.catalog(), name, point);
  if (!point.quantity->of_histogram) {
    return fmt::format("value\t{}\t{}\n", subject, point.value.text());
  }
  std::string lines = fmt::format("scale\t{}\t{}\n", subject, point.quantity->scale);
  for (const auto& [low, high, count] : point.histogram->buckets()) {
    lines += fmt::format("bucket\t{}\t{}\t{}\t{}\n", subject, low, high, count);
  }
  return lines;
}

}  // namespace fifomux
