#include "sink/totals/totals_format.hpp"

#include <algorithm>
#include <array>

#include "metric/name.hpp"

namespace fifomux {
namespace {

std::string prometheus_name(std::string_view text) {
  std::string name = is_digit(text.front()) ? "_" : "";
  for (const char c : text) name += is_alphanumeric(c) ? c : '_';
  return name;
}

/// An empty value would mean no label, so it becomes "_" like any other that is illegal.
std::string label_value(std::string_view text) {
  constexpr std::size_t kLongest = 1024;
  std::string value;
  append_legal(value, text, [](Character c) { return c.is_printable(); });
  shorten(value, 0, kLongest);
  return value;
}

}  // namespace

std::string TotalsNaming::metric_name(std::string_view dotted, MetricType type) const {
  const std::string name = prometheus_name(dotted);
  return type == MetricType::kCounter && !name.ends_with("_total") ? name + "_total" : name;
}

std::string TotalsNaming::label_name(std::string_view tag) const { return prometheus_name(tag); }

std::span<const std::string_view> TotalsNaming::histogram_suffixes() const {
  static constexpr std::array<std::string_view, 3> kSuffixes{"_bucket", "_count", "_sum"};
  return kSuffixes;
}

std::vector<Tag> TotalsNaming::labels_of(const SeriesCatalog& catalog, SeriesId id) const {
  SeriesName series;
  catalog.describe(id, series);
  std::vector<Tag> labels{{"source", label_value(catalog.origin().source)}};
  std::vector<Tag> tags;
  // Prometheus answers a repeated name with 500, which would be retried for ever.
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::count(tags, name, &Tag::name) > 0;
  };
  for_each_tag(catalog, series, [&](std::string_view tag, std::string_view value) {
    tags.push_back({free_tag_name(label_name(tag), is_taken), label_value(value)});
  });
  const bool has_names = catalog.segment_names.size() == series.segments;
  for (std::string_view path = series.path; !path.empty();) {
    const std::size_t number = labels.size();
    labels.push_back(
        {has_names ? free_tag_name(catalog.segment_names[number - 1], is_taken) : key_label(number),
         label_value(take_until(path, '.'))});
  }
  std::ranges::sort(tags, {}, &Tag::name);
  labels.insert(labels.end(), tags.begin(), tags.end());
  return labels;
}

}  // namespace fifomux
