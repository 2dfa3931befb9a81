#include "sink/scrape/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

#include "sink/scrape/protobuf.hpp"
#include "sink/scrape/spread.hpp"

namespace fifomux {
namespace {

void write_heading(const MetricFamily& family, std::string& out) {
  constexpr std::array<std::string_view, 3> kTypeNames{"counter", "gauge", "histogram"};
  fmt::format_to(std::back_inserter(out), "# HELP {0} {1}\n# TYPE {0} {2}\n", family.name,
                 boost::replace_all_copy(family.help(), "\\", "\\\\"),
                 kTypeNames[static_cast<std::size_t>(family.type)]);
}

void read_histogram(const StoredSeries& series, Instant now, Exposition::Progress& progress) {
  const std::string_view name = series.family->name;
  const Histogram shown = histogram_shown(series, now);
  progress.bucket_start = fmt::format("{}_bucket{{{},le=\"", name, series.labels);
  for_each_total(shown, *series.distribution->bounds->list(),
                 [&](const Bound& bound, Int128 total) {
                   progress.bucket_ends.push_back(fmt::format("{}\"}} {}\n", bound.text, total));
                 });
  const Int128 count = shown.count();
  progress.bucket_ends.push_back(fmt::format("+Inf\"}} {}\n", count));
  progress.ending = fmt::format("{}_count{{{}}} {}\n", name, series.labels, count);
  if (const Number* sum = shown.sum()) {
    progress.ending += fmt::format("{}_sum{{{}}} {}\n", name, series.labels, sum->text());
  }
}

void write_text(const StoredSeries& series, Instant now, Exposition::Progress& progress,
                std::string& out) {
  const MetricFamily& family = *series.family;
  if (progress.heading != family.name) {
    progress.heading = family.name;
    write_heading(family, out);
  }
  if (series.distribution) return read_histogram(series, now, progress);
  fmt::format_to(std::back_inserter(out), "{}{{{}}} {}\n", family.name, series.labels,
                 value_shown(series, now).text());
}

/// Returns whether `out` has reached `enough` bytes.
bool write_buckets(Exposition::Progress& progress, std::size_t enough, std::string& out) {
  for (; !progress.bucket_ends.empty(); progress.bucket_ends.pop_front()) {
    if (out.size() >= enough) return true;
    out.append(progress.bucket_start).append(progress.bucket_ends.front());
  }
  out += std::exchange(progress.ending, {});
  return out.size() >= enough;
}

}  // namespace

std::string Exposition::encode_labels(std::span<const Tag> labels, MetricType /*type*/) const {
  std::string text;
  for (const auto& [name, value] : labels) {
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    for (const char c : value) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += '"';
  }
  return text;
}

void Exposition::beginning_tick(StoredSeries& series, Duration period, Instant now) {
  // The shorter of its last two gaps, so that a burst after a silence is not held back for long.
  const Duration gap = series.aggregation ? std::chrono::round<Duration>(now - series.spread.began)
                                          : Duration::max();
  series.spread = {series.value, now, gap, std::min({gap, series.spread.gap, period})};
  if (series.distribution) series.distribution->before = series.distribution->histogram;
}

void Exposition::added(StoredSeries& series, std::uint32_t points) {
  ledger_.produce(points);
  ledger_.send(points);
  if (series.shown != StoredSeries::Shown::kNothing) return;
  const bool shows_zero =
      start_ == Start::kZero && has_been_scraped_ && series.family->type != MetricType::kGauge;
  series.shown = shows_zero ? StoredSeries::Shown::kZeroIsDue : StoredSeries::Shown::kValue;
}

bool Exposition::expire(Instant now) {
  std::size_t left = 4096;
  return store_.index().walk(expiry_, [&](const StoredSeries& series) {
    return SeriesIndex::Visit{.removes = store_.has_expired(series, now), .pauses = --left == 0};
  });
}

bool Exposition::write(Progress& progress, std::size_t enough, Instant now, std::string& out) {
  has_been_scraped_ |= progress.is_recorded;
  if (write_buckets(progress, enough, out)) return true;
  ProtobufFamilies protobuf;
  const bool has_more = store_.index().walk(progress.cursor, [&](StoredSeries& series) {
    const bool is_stale = series.family->type == MetricType::kGauge && series.is_stale(now);
    if (series.shown == StoredSeries::Shown::kNothing || is_stale) return SeriesIndex::Visit();
    progress.is_protobuf ? protobuf.add(series, store_.is_native(series), now)
                         : write_text(series, now, progress, out);
    if (progress.is_recorded) series.shown = StoredSeries::Shown::kValue;
    const bool has_enough = write_buckets(progress, enough, out) || protobuf.size() >= enough;
    return SeriesIndex::Visit{.pauses = has_enough};
  });
  out += protobuf.take();
  return has_more;
}

}  // namespace fifomux
