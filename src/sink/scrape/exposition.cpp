#include "sink/scrape/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <utility>
#include <vector>

namespace fifomux {
namespace {

void write_heading(const MetricFamily& family, std::string& out) {
  constexpr std::array<std::string_view, 3> kTypeNames{"counter", "gauge", "histogram"};
  const bool has_help = family.metadata && !family.metadata->help.empty();
  fmt::format_to(std::back_inserter(out), "# HELP {0} {1}\n# TYPE {0} {2}\n", family.name,
                 has_help ? boost::replace_all_copy(family.metadata->help, "\\", "\\\\")
                          : family.dotted + ", from fifomux.",
                 kTypeNames[static_cast<std::size_t>(family.type)]);
}

/// How much of its last tick a total shows. A scrape sees the tick's growth spread over the period
/// that follows. Otherwise a rate would depend on how many ticks fall between two scrapes. To give
/// each total its tick's time would not do: Prometheus takes uneven steps for a series' ends.
double part_shown(const StoredSeries& series, Instant now) {
  const std::chrono::duration<double> passed = now - series.spread.began;
  const bool is_whole = series.family->type == MetricType::kGauge || passed >= series.spread.length;
  return is_whole ? 1 : passed / series.spread.length;
}

/// A count stays an integer, and its first event shows at once.
Number part_way(Number from, const Number& to, double part) {
  if (part == 1) return to;
  const Number growth = Number(to) -= from;
  if (!growth.is_integer()) return from += growth.times(part);
  const auto some = static_cast<Int128>(std::ceil(growth.to_double() * part));
  return std::min(from += Number(some), to);
}

void read_histogram(const StoredSeries& series, Instant now, Exposition::Progress& progress) {
  const std::string_view name = series.family->name;
  const Histogram& histogram = series.distribution->histogram;
  const Histogram& before = series.distribution->before;
  const BoundList& bounds = *series.distribution->bounds->list();
  const bool is_zero = series.shown == StoredSeries::Shown::kZeroIsDue;
  const double part = part_shown(series, now);
  std::vector<Int128> earlier;
  for_each_total(before, bounds,
                 [&](const Bound& /*bound*/, Int128 total) { earlier.push_back(total); });
  earlier.push_back(before.count());
  // Each bucket is rounded by itself, so that none ever falls.
  auto from = earlier.begin();
  Int128 growth_below = 0;
  Int128 shown_below = 0;
  const auto shown = [&](Int128 total) {
    const Int128 growth = total - *from - std::exchange(growth_below, total - *from);
    shown_below += part_way({}, Number(growth), part).integer();
    const Int128 all = *from++ + shown_below;
    return is_zero ? 0 : all;
  };
  progress.bucket_start = fmt::format("{}_bucket{{{},le=\"", name, series.labels);
  for_each_total(histogram, bounds, [&](const Bound& bound, Int128 total) {
    progress.bucket_ends.push_back(fmt::format("{}\"}} {}\n", bound.text, shown(total)));
  });
  const Int128 count = shown(histogram.count());
  progress.bucket_ends.push_back(fmt::format("+Inf\"}} {}\n", count));
  progress.ending = fmt::format("{}_count{{{}}} {}\n", name, series.labels, count);
  if (const Number* sum = histogram.sum()) {
    fmt::format_to(
        std::back_inserter(progress.ending), "{}_sum{{{}}} {}\n", name, series.labels,
        is_zero ? "0"
                : part_way(before.sum() != nullptr ? *before.sum() : Number(), *sum, part).text());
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
  return store_.index().walk(progress.cursor, [&](StoredSeries& series) -> SeriesIndex::Visit {
    const MetricFamily& family = *series.family;
    if (series.shown == StoredSeries::Shown::kNothing) return {};
    if (family.type == MetricType::kGauge && series.is_stale(now)) return {};
    if (progress.heading != family.name) {
      progress.heading = family.name;
      write_heading(family, out);
    }
    if (series.distribution) {
      read_histogram(series, now, progress);
    } else {
      fmt::format_to(
          std::back_inserter(out), "{}{{{}}} {}\n", family.name, series.labels,
          series.shown == StoredSeries::Shown::kZeroIsDue
              ? "0"
              : part_way(series.spread.before, series.value, part_shown(series, now)).text());
    }
    if (progress.is_recorded) series.shown = StoredSeries::Shown::kValue;
    return {.pauses = write_buckets(progress, enough, out)};
  });
}

}  // namespace fifomux
