#include "parse/table/kind.hpp"

#include <algorithm>

namespace fifomux::table {

bool is_keys_and_value(Columns columns, bool in_default_widths) {
  const Observed& value = columns.back();
  const Columns keys = columns.first(columns.size() - 1);
  // These suffixes belong in the name.
  const bool has_unit = value.cell.ends_with('%') || has_time_suffix(value.cell);
  if (!is_value(value) || has_unit || std::ranges::any_of(keys, &Observed::is_unreadable) ||
      has_any(keys, {Sense::kTime, Sense::kPort}) ||
      (has_any(keys, {Sense::kProcessId}) && keys.size() > 1)) {
    return false;
  }
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const Sense sense = keys[index].term.sense;
    const bool is_numeric = keys[index].holds == Observed::Holds::kNumber &&
                            sense != Sense::kLabel && sense != Sense::kFreeText &&
                            !is_placeholder(keys[index].cell);
    // SIZE COUNT is a distribution, where HITS MISSES is two measures.
    const bool is_measured =
        is_measure(sense) &&
        (sense != Sense::kSize || value.term.sense != Sense::kCount || keys.size() > 1);
    const bool is_alike =
        is_unknown_number(keys[index]) && is_unknown_number(value) && !in_default_widths;
    if (is_measured || is_alike || (is_numeric && index > 0 && !in_default_widths)) return false;
  }
  return true;
}

bool is_of_events(Columns columns, bool is_timestamped) {
  const auto has = [&](std::initializer_list<Sense> senses) { return has_any(columns, senses); };
  // With nothing to add up, the rows can only be counted.
  if (std::ranges::none_of(columns, is_value)) return true;
  // Ticks, counts and statistics all sum up many events.
  const bool has_subject = std::ranges::any_of(columns, [](const Observed& each) {
    return !is_value(each) && each.term.sense != Sense::kTime;
  });
  if (is_timestamped || !has_subject || columns[0].heading.clock_words > 0 ||
      has({Sense::kCount, Sense::kLevel, Sense::kAverage, Sense::kMinimum, Sense::kMaximum})) {
    return false;
  }
  const bool has_time = has({Sense::kTime});
  const bool has_process = has({Sense::kProcessId});
  const bool has_plural = has({Sense::kAmount});
  const auto unknown = std::ranges::count_if(columns, is_unknown_number);
  // A duration is that of one event, unless it is one measure of many and has no process.
  if (has({Sense::kDuration, Sense::kLatency})) return has_process || (!has_plural && unknown < 2);
  // What is left is mostly totals, unless the row names one moment, connection or file.
  if (has_plural) return has_time && has_process;
  const bool has_socket = has({Sense::kPort, Sense::kEndpoint});
  if (!has({Sense::kSize})) {
    return has_socket || (has_process && (has_time || has({Sense::kFreeText})));
  }
  return has_process || has_socket || has({Sense::kFreeText}) || (has_time && unknown == 0);
}

}  // namespace fifomux::table
