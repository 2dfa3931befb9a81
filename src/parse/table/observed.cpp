#include "parse/table/observed.hpp"

#include <algorithm>
#include <array>

namespace fifomux::table {
namespace {

using Holds = Observed::Holds;

Holds what_holds(std::string_view cell) {
  if (const auto time = read_time_line(cell); time && time->rest.size() <= 1) return Holds::kClock;
  // These placeholders stand for names.
  if (cell == "." || cell.starts_with('<') || cell.starts_with('[')) return Holds::kText;
  const bool is_number = has_doubtful_comma(cell) || read_cell(cell, {}) ||
                         (!cell.ends_with('m') && read_cell(cell, {Unit::Kind::kTime})) ||
                         ((cell.ends_with('g') || cell.ends_with('t')) && is_quantity(cell));
  return is_number ? Holds::kNumber : Holds::kText;
}

/// A heading with a unit is surely a measure, so text under it is a bad cell. Under a bare SIZE,
/// text may be a label.
bool names_its_unit(const Observed& column) {
  const std::string name = name_of_heading(column.heading.text);
  return is_measure(column.term.sense) &&
         (name.ends_with("_per_s") || name.ends_with("_pct") ||
          (column.term.unit.kind != Unit::Kind::kNone && !column.term.is_doubtful));
}

bool is_plural(const Observed& column) {
  return name_of_heading(column.heading.text).ends_with('s');
}

bool has_fraction(std::string_view cell) {
  return contains(cell, ".") ? is_number(cell) : has_decimal_comma(cell);
}

/// A number with some suffix, known or not.
bool has_suffix(std::string_view cell) {
  const std::string_view suffix = suffix_of(cell);
  return !suffix.empty() && is_number(cell.substr(0, cell.size() - suffix.size()));
}

/// Such as 1.5g, which is bytes only if no plain numbers stand beside it.
bool has_small_multiple(std::string_view cell) {
  return (cell.ends_with('g') || cell.ends_with('t')) && has_suffix(cell);
}

/// A sentence, a call with its arguments or a kernel's address, of which there is no end.
bool is_unbounded(std::string_view cell) {
  constexpr std::size_t kMostWords = 4;
  return !cell.empty() &&
         (contains(cell, "\"") || contains(cell, " = ") || count_words(cell) > kMostWords ||
          (cell.starts_with("0x") && cell.size() > 8) ||
          (is_digit(cell[0]) && contains(cell, "|")));
}

/// Such as 3/128, "1kB / 2kB", 0x1f or an address.
bool is_made_of_numbers(std::string_view cell) {
  const auto is_of_word = [](char c) { return is_letter(c) && !is_hex({&c, 1}) && c != 'x'; };
  // The rest of "941 Mbits/sec" is a unit that we do not know.
  return is_digit(cell[0]) && (contains(cell, " / ") ||
                               std::ranges::none_of(cell.substr(0, cell.find(' ')), is_of_word));
}

void check_against_text(Observed& column) {
  Sense& sense = column.term.sense;
  const bool wants_number = is_measure(sense) || sense == Sense::kTime;
  // A quantity such as 250m under CPU shows that the column is no identifier.
  if (sense == Sense::kLabel && is_unbounded(column.cell)) sense = Sense::kShortLivedId;
  column.contradicts_heading = wants_number ? !is_placeholder(column.cell)
                                            : sense == Sense::kSmallId && has_suffix(column.cell);
  // A cell such as 0:01 or 1.2g is a number that cannot be read. It must not become a tag, so it is
  // dropped as a short-lived identifier would be.
  const bool is_numeric = column.contradicts_heading
                              ? is_digit(column.cell[0])
                              : sense == Sense::kUnknown && is_made_of_numbers(column.cell);
  if (is_numeric) {
    column.contradicts_heading |= contains(column.cell, " ");
    sense = Sense::kShortLivedId;
  } else if (sense == Sense::kUnknown && is_unbounded(column.cell)) {
    sense = Sense::kShortLivedId;
  } else if (column.contradicts_heading && !names_its_unit(column)) {
    sense = Sense::kUnknown;
  }
}

void check_against_number(Observed& column) {
  Sense& sense = column.term.sense;
  const std::string_view suffix = suffix_of(column.cell);
  // No name is a quantity, and no file or sentence is a number.
  if ((sense == Sense::kLabel && has_suffix(column.cell) && is_upper(column.cell.back())) ||
      (sense == Sense::kFreeText && has_suffix(column.cell))) {
    sense = Sense::kUnknown;
  }
  if (sense == Sense::kAmount && is_plural(column) && suffix.empty() && has_fraction(column.cell)) {
    sense = Sense::kLevel;  // things come whole, so it is a rate or a mean
  } else if (suffix == "%" && sense < Sense::kLevel) {
    sense = look_up(column.heading.text + '%').sense;
  } else if (sense == Sense::kUnknown && has_time_suffix(column.cell)) {
    sense = Sense::kLatency;
  }
}

/// Lets the cell correct what the heading says by itself.
void check_against_cell(Observed& column) {
  Sense& sense = column.term.sense;
  if (column.heading.described != nullptr) {
    sense = sense_of(column.heading);
  } else if (column.holds == Holds::kClock ||
             (column.heading.clock_words > 0 &&
              (column.holds != Holds::kText || column.cell.ends_with(':')))) {
    sense = Sense::kTime;
  } else if (column.heading.text.empty() || column.heading.clock_words > 0) {
    sense = is_unbounded(column.cell) ? Sense::kShortLivedId : Sense::kLabel;
  } else if (name_of_heading(column.heading.text).empty()) {
    sense = Sense::kShortLivedId;  // an arrow
  } else if (sense == Sense::kProse) {
    sense = Sense::kUnknown;
  } else if (column.holds == Holds::kText) {
    check_against_text(column);
  } else {
    check_against_number(column);
  }
}

/// TIME is the row's time before its labels, and a duration after them.
bool is_clock(Columns columns, std::size_t index) {
  const Observed& column = columns[index];
  if (index == 0 || column.holds == Holds::kClock || read_time_cell(column.cell)) return true;
  const std::string name = name_of_heading(column.heading.text);
  if (!name.starts_with("time") || name.starts_with("timest")) return true;
  if (index + 1 == columns.size() || has_any(columns, {Sense::kCount})) return false;
  return column.term.unit.factor == 1e9 ||
         !has_any(columns.first(index), {Sense::kLabel, Sense::kFreeText});
}

/// Among levels, an amount before USED or FREE is a capacity, and so is the only size.
bool is_like_level(Columns columns, const Term& term, std::string_view after) {
  const auto adds_up = [](const Observed& each) {
    return each.term.sense >= Sense::kCount && each.term.sense <= Sense::kLatency &&
           !each.term.has_unknown_subject;
  };
  return (term.sense == Sense::kAmount || term.sense == Sense::kSize) &&
         (after.ends_with("used") || after.ends_with("free") || after == "alloc" ||
          (term.has_unknown_subject && std::ranges::none_of(columns, adds_up)));
}

/// Settles the headings that have two meanings.
void check_against_neighbours(std::span<Observed> columns) {
  constexpr std::ptrdiff_t kManyAbbreviations = 3;
  const auto may_be_abbreviation = [](const Observed& each) {
    return is_unknown_number(each) || (each.term.is_doubtful && each.holds == Holds::kNumber &&
                                       is_lower(each.heading.text[0]));
  };
  const bool is_abbreviated =
      std::ranges::count_if(columns, may_be_abbreviation) >= kManyAbbreviations &&
      !has_any(columns, {Sense::kProcessId});
  const bool has_levels = has_any(columns, {Sense::kLevel});
  for (std::size_t index = 0; index < columns.size(); ++index) {
    Observed& column = columns[index];
    if (column.holds != Holds::kNumber || column.heading.described != nullptr) continue;
    Term& term = column.term;
    const std::string name = name_of_heading(column.heading.text);
    const std::string before = index > 0 ? name_of_heading(columns[index - 1].heading.text) : "";
    const std::string after =
        index + 1 < columns.size() ? name_of_heading(columns[index + 1].heading.text) : "";
    const bool is_only_number = std::ranges::none_of(columns, is_value) && after.empty() &&
                                index > 0 &&
                                !has_any(columns.first(index), {Sense::kTime, Sense::kProcessId});
    const bool is_among_measures =
        index > 0 && is_value(columns[index - 1]) && !has_any(columns, {Sense::kProcessId});
    const bool is_text = term.sense == Sense::kLabel || term.sense == Sense::kFreeText;
    // Keys stand before the measures, or after them.
    const bool is_between_measures =
        (index + 1 < columns.size()
             ? is_value(columns[index + 1])
             : columns[0].term.sense == Sense::kSmallId && has_levels &&
                   !has_any(columns.first(index), {Sense::kLabel, Sense::kProcessId})) &&
        !is_placeholder(column.cell) &&
        (index > 0 ? is_value(columns[index - 1]) : term.sense == Sense::kFreeText);
    if (term.may_be_measure && (is_only_number || is_among_measures)) {
      term = {term.sense == Sense::kSmallId ? Sense::kAmount : Sense::kUnknown};
    } else if ((term.is_doubtful && is_abbreviated) ||
               (is_text && is_only_number && !is_placeholder(column.cell)) ||
               (is_text && is_between_measures) ||
               (term.sense == Sense::kLabel && name.ends_with("_cache"))) {
      term = {};
    } else if (name == "cpu" && !is_only_number && index > 0 && is_value(columns[index - 1]) &&
               !before.starts_with("elaps") && has_any(columns, {Sense::kProcessId})) {
      term.sense = Sense::kShortLivedId;  // where the process last ran
    } else if ((term.sense == Sense::kTime && !is_clock(columns, index)) ||
               (name == "cpu" && (before.starts_with("elaps") || is_only_number))) {
      term.sense = Sense::kDuration;
    } else if (name == "maj" && after == "min") {
      term.sense = columns[index + 1].term.sense = Sense::kSmallId;
    } else if (has_levels && is_like_level(columns, term, after)) {
      term.sense = Sense::kLevel;
    }
  }
}

}  // namespace

Sense sense_of(const Heading& heading) {
  const Sense by_words = heading.clock_words > 0 ? Sense::kTime : look_up(heading.text).sense;
  if (heading.described == nullptr) return by_words;
  const Column& column = heading.described->column;
  if (column.is_value()) return is_measure(by_words) ? by_words : Sense::kLevel;
  if (column.role == Column::Role::kSkip) {
    return by_words == Sense::kProcessId || by_words == Sense::kFreeText ? by_words
                                                                         : Sense::kUnknown;
  }
  return column.role == Column::Role::kTime ? Sense::kTime : Sense::kLabel;
}

void agree_on_arithmetic(std::span<Observed> columns) {
  const auto is_guessed = [](const Observed& each) { return each.heading.described == nullptr; };
  const auto has_no_kind = [&](const Observed& each) {
    return is_guessed(each) && is_unknown_number(each);
  };
  if (std::ranges::none_of(columns, has_no_kind) && std::ranges::all_of(columns, is_guessed)) {
    return;
  }
  const bool has_subject = std::ranges::any_of(columns, [](const Observed& each) {
    return !is_value(each) && each.term.sense != Sense::kTime;
  });
  for (Observed& column : columns) {
    const Sense sense = column.term.sense;
    if (is_guessed(column) && sense >= Sense::kCount && sense <= Sense::kDuration &&
        (!has_subject || column.term.is_only_plural)) {
      column.counts_things = sense <= Sense::kAmount;
      column.term.sense = Sense::kLevel;
    }
  }
}

bool has_any(Columns columns, std::initializer_list<Sense> senses) {
  return std::ranges::any_of(columns, [&](const Observed& each) {
    return std::ranges::count(senses, each.term.sense) > 0;
  });
}

bool is_unknown_number(const Observed& column) {
  return column.term.sense == Sense::kUnknown && column.holds == Holds::kNumber;
}

bool is_value(const Observed& column) {
  return is_measure(column.term.sense) || is_unknown_number(column);
}

std::vector<Observed> observe(const Header& header, std::span<const std::string_view> row) {
  std::vector<Observed> columns;
  for (std::size_t index = 0; index < row.size(); ++index) {
    const Heading& heading = header.headings[index];
    check_against_cell(columns.emplace_back(
        Observed{heading, row[index], what_holds(row[index]), look_up(heading.text)}));
  }
  check_against_neighbours(columns);
  return columns;
}

std::string typical_cell(const Heading& heading, std::vector<std::string> cells) {
  std::ranges::sort(cells);
  // In the order in which they win a tie: text among numbers is skipped with a warning, whereas a
  // number among text would silently become a tag. A placeholder shows nothing, and never wins.
  enum Form : std::uint8_t { kDuration, kPercentage, kNumber, kClock, kText, kPlaceholder };
  std::array<std::vector<std::string_view>, kPlaceholder + 1> forms;
  for (const std::string& cell : cells) {
    const Holds holds = what_holds(cell);
    forms[is_placeholder(cell)     ? kPlaceholder
          : holds == Holds::kText  ? kText
          : holds == Holds::kClock ? kClock
          : has_time_suffix(cell)  ? kDuration
          : cell.ends_with('%')    ? kPercentage
                                   : kNumber]
        .push_back(cell);
  }
  // Under a heading that is known for a measure, text is a bad cell if any is a number.
  const bool is_measured = is_measure(sense_of(heading)) &&
                           forms[kText].size() + forms[kPlaceholder].size() < cells.size();
  const auto* most =
      std::ranges::max_element(forms.begin(), forms.begin() + (is_measured ? kText : kPlaceholder),
                               {}, &std::vector<std::string_view>::size);
  const auto& alike = most->empty() ? forms[kPlaceholder] : *most;
  if (alike.empty()) return {};
  const auto is_plain = [](std::string_view cell) { return is_number(cell) && cell != "0"; };
  if (std::ranges::any_of(alike, has_small_multiple)) {
    const auto plain = std::ranges::find_if(alike, is_plain);
    return std::string(plain != alike.end() ? *plain
                                            : *std::ranges::find_if(alike, has_small_multiple));
  }
  // One cell can show how the column marks decimals, that it does not count things, or has units.
  auto telling = std::ranges::find_if(alike, has_decimal_comma);
  if (telling == alike.end()) telling = std::ranges::find_if(alike, has_fraction);
  if (telling == alike.end()) telling = std::ranges::find_if(alike, has_suffix);
  return std::string(telling != alike.end() ? *telling : alike[alike.size() / 2]);
}

Observed observe_number(std::string_view heading, std::string_view cell) {
  Observed column{{std::string(heading)}, cell, Holds::kNumber, look_up(heading)};
  check_against_cell(column);
  return column;
}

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
  if (has({Sense::kDuration, Sense::kLatency})) {
    return has_process || ((!has_plural || has_time) && unknown < 2);
  }
  // What is left is mostly totals, unless the row names one moment, connection or file.
  if (has_plural) return has_time && has_process;
  const bool has_socket = has({Sense::kPort, Sense::kEndpoint});
  if (!has({Sense::kSize})) {
    return has_socket || (has_process && (has_time || has({Sense::kFreeText})));
  }
  return has_process || has_socket || has({Sense::kFreeText}) || (has_time && unknown == 0);
}

}  // namespace fifomux::table
