#include "metric/warning.hpp"

#include <fmt/format.h>

#include <array>
#include <string_view>

#include "metric/name.hpp"

namespace fifomux {
namespace {

struct WarningText {
  std::string_view name;
  std::string_view text;         // {} is the count so far
  std::string_view text_of_one;  // for a count of 1, if that reads differently
  std::string_view remedy;
  bool once = false;
};

// In the order of Warning.
constexpr std::array<WarningText, Tallies<Warning>::kSize> kWarningTexts{{
    {.name = "max_series",
     .text = "{} rows so far went to _other, for want of room",
     .text_of_one = "1 row so far went to _other, for want of room",
     .remedy = "raise --max-series, or use --top"},
    {.name = "keys",
     .text = "{} running totals so far were dropped, for want of room for their keys",
     .text_of_one = "1 running total so far was dropped, for want of room for its key",
     .remedy = "raise limits.keys"},
    {.name = "zone_series",
     .text = "{} rows so far were discarded, as its zone has too many series",
     .text_of_one = "1 row so far was discarded, as its zone has too many series",
     .remedy = "raise limits.zone_series"},
    {.name = "memory",
     .text = "{} rows so far went to _other or were discarded, for want of memory",
     .text_of_one = "1 row so far went to _other or was discarded, for want of memory",
     .remedy = "raise limits.memory"},
    {.name = "zone_memory",
     .text = "{} rows so far went to _other or were discarded, as its zone is short of memory",
     .text_of_one = "1 row so far went to _other or was discarded, as its zone is short of memory",
     .remedy = "raise limits.zone_memory"},
    {.name = "aggregations",
     .text = "{} rows so far were discarded, as it has too many aggregations",
     .text_of_one = "1 row so far was discarded, as it has too many aggregations",
     .remedy = "raise limits.aggregations"},
    {.name = "buckets",
     .text = "{} histograms so far were discarded, as they have too many buckets",
     .text_of_one = "1 histogram so far was discarded, as it has too many buckets",
     .remedy = "raise limits.buckets"},
    {.name = "reset",
     .text = "it ran out of memory and was reset, which loses its open windows and its baselines "
             "({} so far)",
     .remedy = "raise limits.memory or limits.zone_memory, or shorten its windows"},
    {.name = "released",
     .text = "it was idle while its zone was short of memory, and gave up its baselines and any "
             "half-read entry ({} so far)",
     .remedy = "raise limits.zone_memory"},
    {.name = "fall",
     .text = "{} running totals so far fell, and gave no point",
     .text_of_one = "1 running total so far fell, and gave no point",
     .remedy = "that is normal when the tracer restarts, but if the script clears its "
               "aggregation, remove --cumulative"},
    {.name = "negative_counts",
     .text = "{} histograms so far had a negative count, and gave no percentile or distribution",
     .text_of_one = "1 histogram so far had a negative count, and gave no percentile or "
                    "distribution",
     .remedy = "use --stat count,buckets"},
    {.name = "same_second",
     .text = "its times run ahead, since a receiver keeps one point a second and its windows have "
             "come faster",
     .remedy = "raise --chunks, since windows are merged once they are 100 seconds ahead",
     .once = true},
    {.name = "undeclared",
     .text = "{} rows so far were discarded, as they were cut off from the mark that tells what "
             "they are",
     .text_of_one = "1 row so far was discarded, as it was cut off from the mark that tells what "
                    "it is",
     .remedy = "look for other losses of this input, and check whether a key has a newline"},
    {.name = "truncated",
     .text = "it was truncated or replaced, and no copy was found ({} so far), so its last rows "
             "may be lost",
     .remedy = "rotate it by renaming, and compress only older ones"},
    {.name = "missing_ticks",
     .text = "{} ticks so far were written by its fifomux-run, and never read",
     .text_of_one = "1 tick so far was written by its fifomux-run, and never read",
     .remedy = "if it is a file, raise --rotate or --keep there"},
    {.name = "two_writers",
     .text = "the ticks of two fifomux-runs are mixed in it ({} times so far), so its numbers are "
             "wrong or missing",
     .text_of_one = "the ticks of two fifomux-runs are mixed in it (1 time so far), so its numbers "
                    "are wrong or missing",
     .remedy = "stop one of them"},
    {.name = "looks_cumulative",
     .text = "its values only ever grow, so they look like running totals, and their sums mean "
             "nothing",
     .remedy = "run its script under fifomux-run, or use --cumulative",
     .once = true},
    {.name = "looks_like_events",
     .text = "rows of one block that have one name are added up before their maximum or a "
             "percentile is taken",
     .remedy = "if each is one event, give --columns the role sample, as in sample:lat for "
               "value:lat",
     .once = true},
}};

const WarningText& texts_of(Warning warning) {
  return kWarningTexts[static_cast<std::size_t>(warning)];
}

}  // namespace

Reason reason_for(Warning warning) { return {texts_of(warning).name, texts_of(warning).remedy}; }

std::string warning_text(Warning warning, std::uint64_t count) {
  const WarningText& texts = texts_of(warning);
  const bool is_singular = count == 1 && !texts.text_of_one.empty();
  const std::string_view text = is_singular ? texts.text_of_one : texts.text;
  return fmt::format("{}; {}", fmt::format(fmt::runtime(text), count), texts.remedy);
}

bool is_said_once(Warning warning) { return texts_of(warning).once; }

}  // namespace fifomux
