#include "parse/table/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "parse/text.hpp"
#include "parse/time_line.hpp"

namespace fifomux::table {
namespace {

using Holds = Observed::Holds;
using Role = Layout::Role;
using ValueKind = ValueName::Kind;
using Observations = std::span<const Observed>;

bool has_any(Observations columns, std::initializer_list<Sense> senses) {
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

Holds what_holds(std::string_view cell) {
  if (const auto time = read_time_line(cell); time && time->rest.size() <= 1) return Holds::kClock;
  // These placeholders stand for names.
  if (cell == "." || cell.starts_with('<') || cell.starts_with('[')) return Holds::kText;
  const bool is_number =
      has_doubtful_comma(cell) || read_cell(cell, {}) || read_cell(cell, {Unit::Kind::kTime});
  return is_number ? Holds::kNumber : Holds::kText;
}

/// Under such a heading, text is a fault of its row. Under SIZE, it may be a label.
bool names_its_unit(const Observed& column) {
  const std::string name = name_of_heading(column.heading.text);
  return is_measure(column.term.sense) &&
         (name.ends_with("_per_s") || name.ends_with("_pct") ||
          (column.term.unit.kind != Unit::Kind::kNone && !column.term.is_doubtful));
}

/// Lets the cell correct what the heading says by itself.
void check_against_cell(Observed& column) {
  Sense& sense = column.term.sense;
  const std::string_view suffix = column.holds == Holds::kNumber ? suffix_of(column.cell) : "";
  if (column.holds == Holds::kClock || column.heading.clock_words > 0) {
    sense = Sense::kTime;
  } else if (column.heading.text.empty()) {
    sense = Sense::kLabel;
  } else if (name_of_heading(column.heading.text).empty()) {
    sense = Sense::kPassingId;  // an arrow
  } else if (sense == Sense::kProse) {
    sense = Sense::kUnknown;
  } else if (column.holds == Holds::kText && !is_placeholder(column.cell) &&
             (is_measure(sense) || sense == Sense::kTime)) {
    column.contradicts_heading = true;
    if (is_digit(column.cell[0])) {
      sense = Sense::kPassingId;  // as 0:01 or 1.2g, a number that cannot be read, and no label
    } else if (!names_its_unit(column)) {
      sense = Sense::kUnknown;
    }
  } else if (suffix == "%" && sense < Sense::kLevel) {
    sense = look_up(column.heading.text + '%').sense;
  } else if (sense == Sense::kUnknown &&
             read_unit(suffix).value_or(Unit{}).kind == Unit::Kind::kTime) {
    sense = Sense::kLatency;
  } else if (sense == Sense::kUnknown && column.holds == Holds::kText && is_digit(column.cell[0]) &&
             std::ranges::none_of(column.cell, [](char c) {
               return is_letter(c) && !is_hex({&c, 1}) && c != 'x';
             })) {
    sense = Sense::kPassingId;  // such as 3/128, 0x1f or an address
  }
}

/// TIME is the row's time before its labels, and a duration after them.
bool is_clock(Observations columns, std::size_t index) {
  const Observed& column = columns[index];
  if (index == 0 || column.holds == Holds::kClock || read_time_cell(column.cell)) return true;
  const std::string name = name_of_heading(column.heading.text);
  if (!name.starts_with("time") || name.starts_with("timest")) return true;
  if (index + 1 == columns.size() || has_any(columns, {Sense::kCount})) return false;
  return column.term.unit.factor == 1e9 ||
         !has_any(columns.first(index), {Sense::kLabel, Sense::kFreeText});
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
    if (column.holds != Holds::kNumber) continue;
    Term& term = column.term;
    const std::string name = name_of_heading(column.heading.text);
    const std::string before = index > 0 ? name_of_heading(columns[index - 1].heading.text) : "";
    const std::string after =
        index + 1 < columns.size() ? name_of_heading(columns[index + 1].heading.text) : "";
    const bool is_only_number = std::ranges::none_of(columns, is_value) && after.empty() &&
                                index > 0 && !has_any(columns, {Sense::kTime, Sense::kProcessId});
    if ((term.is_doubtful && is_abbreviated) ||
        (term.sense == Sense::kLabel && name.ends_with("_cache"))) {
      term = {};
    } else if (term.sense == Sense::kTime && !is_clock(columns, index)) {
      term.sense = Sense::kDuration;
    } else if (name == "cpu" && (before.starts_with("elaps") || is_only_number)) {
      term.sense = Sense::kDuration;
    } else if (name == "maj" && after == "min") {
      term.sense = columns[index + 1].term.sense = Sense::kSmallId;
    } else if (has_levels && (name == "total" || name == "size" || name.ends_with("blocks"))) {
      // A capacity, beside what is free or used of it.
      if (after == "used" || after == "free" || after == "alloc") term.sense = Sense::kLevel;
    }
  }
}

ValueKind kind_of(Sense sense, bool of_events) {
  switch (sense) {
    case Sense::kCount: return ValueKind::kCount;
    case Sense::kAmount:
    case Sense::kSize: return ValueKind::kAmount;
    case Sense::kDuration: return of_events ? ValueKind::kSample : ValueKind::kAmount;
    case Sense::kLatency: return of_events ? ValueKind::kSample : ValueKind::kAverage;
    case Sense::kAverage: return ValueKind::kAverage;
    case Sense::kMinimum: return ValueKind::kMinimum;
    case Sense::kMaximum: return ValueKind::kMaximum;
    default: return ValueKind::kLevel;
  }
}

Use measure_in(const Observed& column, bool of_events) {
  const Sense sense = column.term.sense;
  Use use{Role::kValue, name_of_heading(column.heading.text), kind_of(sense, of_events),
          column.term.unit};
  const std::string_view suffix = suffix_of(column.cell);
  if (suffix == "%" && !use.name.ends_with("pct") && !use.name.ends_with("pcnt") &&
      !use.name.ends_with("percent"))
    use.name += "_pct";
  if (use.unit.kind != Unit::Kind::kNone) return use;
  if (read_unit(suffix).value_or(Unit{}).kind == Unit::Kind::kTime) {
    use.name += "_us";
    use.unit = {Unit::Kind::kTime, 1e3};
  } else if (sense == Sense::kCount || sense == Sense::kAmount) {
    use.unit.kind = Unit::Kind::kThings;
  }
  return use;
}

Use use_by_heading(Observations columns, std::size_t index, bool of_events) {
  const Observed& column = columns[index];
  const Sense sense = column.term.sense;
  const Use tag{Role::kKey, name_of_heading(column.heading.text)};
  const Use nothing{of_events ? Role::kSkip : Role::kDetail};
  const bool is_last = index > 0 && index + 1 == columns.size();
  if (sense == Sense::kTime) return {Role::kTime};
  // An event has many numbers that are no measures, and a wrong value is worse than none.
  if (is_unknown_number(column)) return of_events ? nothing : measure_in(column, false);
  if (is_measure(sense)) return measure_in(column, of_events);
  if (sense == Sense::kUnknown) return of_events && is_last ? nothing : tag;
  if (sense == Sense::kLabel) return of_events && is_last && tag.name == "command" ? nothing : tag;
  if (sense == Sense::kSmallId || (sense == Sense::kFreeText && index == 0)) return tag;
  // Without them, a table of totals would have but one row.
  const bool is_all_there_is =
      !of_events && std::ranges::none_of(columns, [](const Observed& each) {
        return each.term.sense == Sense::kLabel ||
               (each.term.sense == Sense::kUnknown && each.holds == Holds::kText);
      });
  return is_all_there_is && (sense == Sense::kAddress || sense == Sense::kFreeText) ? tag : nothing;
}

const HeadingRule* rule_for(const Observed& column, const ParseSettings& settings) {
  if (!settings.headings) return nullptr;
  const HeadingRule* rest = nullptr;
  for (const HeadingRule& rule : *settings.headings) {
    if (rule.heading == HeadingRule::kTheRest) {
      // The time marks the ticks, so it is not among the rest.
      rest = column.term.sense == Sense::kTime ? nullptr : &rule;
    } else if (name_of_heading(rule.heading) == name_of_heading(column.heading.text)) {
      return &rule;
    }
  }
  return rest;
}

Use use_by_rule(const Observed& column, const HeadingRule& rule, bool of_events) {
  Use use = use_of(rule.column);
  if (use.role == Role::kSkip && !of_events) use.role = Role::kDetail;
  if (use.role != Role::kValue) return use;
  const Use own = measure_in(column, of_events);
  use.unit = own.unit;
  if (use.name.empty()) use.name = own.name;
  return use;
}

/// Two headings can be alike, and a tag's name can mean something else to a receiver.
void make_names_legal(Observations columns, std::span<Use> uses, const ParseSettings& settings) {
  constexpr std::size_t kMostTags = 20;
  constexpr std::size_t kLongestName = 56;
  const std::vector<Use> plain(uses.begin(), uses.end());
  std::set<std::string> tags(settings.fixed_tags.begin(), settings.fixed_tags.end());
  std::set<std::string> values;
  for (std::size_t index = 0; index < uses.size(); ++index) {
    Use& use = uses[index];
    if (use.name.empty()) continue;
    const bool is_tag = use.role == Role::kKey;
    const std::string group = name_of_heading(columns[index].heading.group);
    if (!group.empty() && std::ranges::count(plain, use.name, &Use::name) > 1) {
      use.name = group + '_' + use.name;
    }
    use.name.resize(std::min(use.name.size(), kLongestName));
    if (is_tag && !is_letter(use.name[0])) use.name.insert(0, "c");
    if (is_tag &&
        (is_reserved_tag(use.name) || std::ranges::count(settings.fixed_tags, use.name) > 0)) {
      use.name += '_';
    }
    const std::string stem = use.name;
    for (int number = 2; !(is_tag ? tags : values).insert(use.name).second; ++number) {
      use.name = fmt::format("{}_{}", stem, number);
    }
    if (is_tag && tags.size() > kMostTags) use = {Role::kDetail};
  }
}

}  // namespace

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

bool is_keys_and_value(Observations columns, bool in_default_widths) {
  const Observed& value = columns.back();
  const Observations keys = columns.first(columns.size() - 1);
  if (!is_value(value) || !suffix_of(value.cell).empty() ||
      has_any(keys, {Sense::kTime, Sense::kPort}) ||
      (has_any(keys, {Sense::kProcessId}) && keys.size() > 1)) {
    return false;
  }
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const Sense sense = keys[index].term.sense;
    const bool is_numeric = keys[index].holds == Holds::kNumber && sense != Sense::kLabel &&
                            sense != Sense::kFreeText && !is_placeholder(keys[index].cell);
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

bool is_of_events(Observations columns, bool is_ticked) {
  const auto has = [&](std::initializer_list<Sense> senses) { return has_any(columns, senses); };
  if (std::ranges::none_of(columns, is_value)) return true;
  const bool has_subject = std::ranges::any_of(columns, [](const Observed& each) {
    return !is_value(each) && each.term.sense != Sense::kTime;
  });
  if (is_ticked || !has_subject || columns[0].heading.clock_words > 0 ||
      has({Sense::kCount, Sense::kLevel, Sense::kAverage, Sense::kMinimum, Sense::kMaximum})) {
    return false;
  }
  const bool has_time = has({Sense::kTime});
  const bool has_process = has({Sense::kProcessId});
  const bool has_plural = has({Sense::kAmount});
  const auto unknown = std::ranges::count_if(columns, is_unknown_number);
  if (has({Sense::kDuration, Sense::kLatency})) return has_process || (!has_plural && unknown < 2);
  if (has_plural) return has_time && has_process;
  const bool has_socket = has({Sense::kPort, Sense::kEndpoint});
  if (!has({Sense::kSize}))
    return has_socket || (has_process && (has_time || has({Sense::kFreeText})));
  return has_process || has_socket || has({Sense::kFreeText}) || (has_time && unknown == 0);
}

std::vector<Use> uses_of(Observations columns, bool of_events, const ParseSettings& settings) {
  std::vector<Use> uses;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const HeadingRule* rule = rule_for(columns[index], settings);
    Use use = rule != nullptr ? use_by_rule(columns[index], *rule, of_events)
                              : use_by_heading(columns, index, of_events);
    if (use.role == Role::kTime && std::ranges::count(uses, Role::kTime, &Use::role) > 0) use = {};
    uses.push_back(std::move(use));
  }
  make_names_legal(columns, uses, settings);
  return uses;
}

std::string advice_on(Observations columns, const ParseSettings& settings) {
  const auto unread = std::ranges::find_if(columns, [&](const Observed& each) {
    return each.contradicts_heading && each.term.sense == Sense::kPassingId &&
           is_measure(look_up(each.heading.text).sense) && rule_for(each, settings) == nullptr;
  });
  if (unread == columns.end()) return {};
  return fmt::format(
      "the column {0} is left out, since its first cell, \"{1}\", is no number; if only that cell "
      "is "
      "bad, use --columns '{0}=value', and if not, --columns '{0}=_'",
      unread->heading.text, unread->cell);
}

Use use_of(const Column& column) {
  switch (column.role) {
    case Column::Role::kKey:
    case Column::Role::kTag: return {Role::kKey, column.name};
    case Column::Role::kName: return {Role::kName};
    case Column::Role::kValue: return {Role::kValue, column.name};
    case Column::Role::kLevel: return {Role::kValue, column.name, ValueKind::kLevel};
    case Column::Role::kSample: return {Role::kValue, column.name, ValueKind::kSample};
    case Column::Role::kTime: return {Role::kTime};
    case Column::Role::kSkip: break;
  }
  return {};
}

Use measure_of(std::string_view heading, std::string_view cell) {
  Observed column{{std::string(heading)}, cell, Holds::kNumber, look_up(heading)};
  check_against_cell(column);
  const Sense sense = column.term.sense;
  const bool is_identifier =
      sense >= Sense::kProcessId && sense <= Sense::kSmallId && !column.term.is_doubtful;
  return is_identifier ? Use{} : measure_in(column, false);
}

}  // namespace fifomux::table
