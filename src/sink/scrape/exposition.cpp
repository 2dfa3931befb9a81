#include "sink/scrape/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

namespace fifomux {
namespace {

using namespace std::chrono_literals;

void write_heading(const MetricFamily& family, std::string& out) {
  constexpr std::array<std::string_view, 3> kTypeNames{"counter", "gauge", "histogram"};
  const bool has_help = family.metadata && !family.metadata->help.empty();
  fmt::format_to(std::back_inserter(out), "# HELP {0} {1}\n# TYPE {0} {2}\n", family.name,
                 has_help ? boost::replace_all_copy(family.metadata->help, "\\", "\\\\")
                          : family.dotted + ", from fifomux.",
                 kTypeNames[static_cast<std::size_t>(family.type)]);
}

void read_histogram(const StoredSeries& series, std::string_view stamp,
                    Exposition::Progress& progress) {
  const std::string_view name = series.family->name;
  const bool is_zero = series.shown == StoredSeries::Shown::kZeroIsDue;
  const Histogram none;
  const Histogram& histogram = is_zero ? none : series.distribution->histogram;
  progress.bucket_start = fmt::format("{}_bucket{{{},le=\"", name, series.labels);
  for_each_total(
      histogram, *series.distribution->bounds->list(), [&](const Bound& bound, Int128 total) {
        progress.bucket_ends.push_back(fmt::format("{}\"}} {}{}\n", bound.text, total, stamp));
      });
  progress.bucket_ends.push_back(fmt::format("+Inf\"}} {}{}\n", histogram.count(), stamp));
  progress.ending =
      fmt::format("{}_count{{{}}} {}{}\n", name, series.labels, histogram.count(), stamp);
  if (const Number* sum = series.distribution->histogram.sum()) {
    fmt::format_to(std::back_inserter(progress.ending), "{}_sum{{{}}} {}{}\n", name, series.labels,
                   is_zero ? "0" : sum->text(), stamp);
  }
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

void Exposition::added(StoredSeries& series, std::uint32_t points) {
  ledger_.produce(points);
  ledger_.send(points);
  // Prometheus takes no second value for a time that it has had.
  const AggregationTimes& ticks = *series.aggregation;
  series.last_pushed = ticks.printed > series.last_pushed ? ticks.printed : ticks.added;
  if (series.shown != StoredSeries::Shown::kNothing) return;
  const bool shows_zero =
      start_ == Start::kZero && has_been_scraped_ && series.family->type != MetricType::kGauge;
  series.shown = shows_zero ? StoredSeries::Shown::kZeroIsDue : StoredSeries::Shown::kValue;
  const WallTime earlier = ticks.ended_printed;
  const Duration lead = earlier != WallTime() ? series.last_pushed - earlier : 1s;
  series.first_pushed = series.last_pushed - std::clamp<Duration>(lead, 1ms, 1min);
}

/// A total is shown with the last time at which it is known to have been right. With the scrape's
/// time, a rate would depend on how many ticks fall between two scrapes.
std::string Exposition::stamp_of(StoredSeries& series, Moment now) const {
  // Prometheus ends a series at once only if its last sample had no time of its own.
  const auto idle = now.steady - series.updated;
  if (series.family->type == MetricType::kGauge || idle > store_.expire() / 4 * 3) return {};
  if (series.shown == StoredSeries::Shown::kZeroIsDue) {
    return fmt::format(" {}", series.first_pushed.time_since_epoch().count());
  }
  const AggregationTimes& ticks = *series.aggregation;
  const auto silence = now.steady - ticks.ended;
  WallTime time =
      silence >= StoredSeries::kLongestTick ? ticks.ended_printed : ticks.earlier_printed;
  // Once a tick is half a period late, time goes on without it, but leaves room for the next.
  if (silence > std::min<Duration>(series.lasts / 2, kOldestPrinted)) {
    time = now.wall - std::min<Duration>(series.lasts / 3, 15s);
  }
  series.last_pushed = std::min(std::max(series.last_pushed, time), now.wall);
  return fmt::format(" {}", series.last_pushed.time_since_epoch().count());
}

bool Exposition::expire(Instant now) {
  std::size_t left = 4096;
  return store_.index().walk(expiry_, [&](const StoredSeries& series) {
    return SeriesIndex::Visit{.removes = store_.has_expired(series, now), .pauses = --left == 0};
  });
}

bool Exposition::write(Progress& progress, std::size_t enough, Moment now, std::string& out) {
  has_been_scraped_ |= progress.is_recorded;
  if (write_buckets(progress, enough, out)) return true;
  return store_.index().walk(progress.cursor, [&](StoredSeries& series) -> SeriesIndex::Visit {
    const MetricFamily& family = *series.family;
    if (series.shown == StoredSeries::Shown::kNothing) return {};
    if (family.type == MetricType::kGauge && series.is_stale(now.steady)) return {};
    if (progress.heading != family.name) {
      progress.heading = family.name;
      write_heading(family, out);
    }
    const std::string stamp = stamp_of(series, now);
    if (series.distribution) {
      read_histogram(series, stamp, progress);
    } else {
      fmt::format_to(std::back_inserter(out), "{}{{{}}} {}{}\n", family.name, series.labels,
                     series.shown == StoredSeries::Shown::kZeroIsDue ? "0" : series.value.text(),
                     stamp);
    }
    if (progress.is_recorded) series.shown = StoredSeries::Shown::kValue;
    return {.pauses = write_buckets(progress, enough, out)};
  });
}

}  // namespace fifomux
