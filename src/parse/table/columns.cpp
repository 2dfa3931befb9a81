#include "parse/table/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "metric/name.hpp"

namespace fifomux::table {
namespace {

using Holds = Observed::Holds;
using Role = Layout::Role;
using ValueKind = ValueName::Kind;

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
  const ToolColumn* described = column.heading.described;
  const char before = described != nullptr && described->before != 0 ? described->before : '\n';
  const std::string_view suffix = suffix_of(column.cell.substr(0, column.cell.find(before)));
  if (suffix == "%" && !use.name.ends_with("pct") && !use.name.ends_with("pcnt") &&
      !use.name.ends_with("percent")) {
    use.name += "_pct";
  }
  if (const auto unit = described != nullptr ? unit_of(*described) : std::nullopt) {
    use.unit = *unit;
    return use;
  }
  if (use.unit.kind != Unit::Kind::kNone) return use;
  if (has_time_suffix(column.cell)) {
    use.name += "_us";
    use.unit = {Unit::Kind::kTime, 1e3};
  } else if (suffix == "g" || suffix == "t") {
    use.unit.kind = Unit::Kind::kSize;
  } else if (column.counts_things || sense == Sense::kCount || sense == Sense::kAmount ||
             use.name.ends_with("_per_s") ||
             (use.name.ends_with("ps") && !use.name.ends_with("bps"))) {
    use.unit.kind = Unit::Kind::kThings;
  }
  return use;
}

Use use_by_heading(Columns columns, std::size_t index, bool of_events) {
  const Observed& column = columns[index];
  const Sense sense = column.term.sense;
  Use tag{Role::kKey, column.heading.clock_words > 0 ? "" : name_of_heading(column.heading.text)};
  const Use nothing{.role = of_events ? Role::kSkip : Role::kDetail,
                    .is_code = of_events && sense == Sense::kShortLivedId};
  const bool is_last = index > 0 && index + 1 == columns.size();
  if (sense == Sense::kTime) {
    // After a PID, it is when that process began or how long it ran, and not the time of a tick.
    return {!of_events && has_any(columns.first(index), {Sense::kProcessId}) ? Role::kSkip
                                                                             : Role::kTime};
  }
  // An event has many numbers that are no measures, and a wrong value is worse than none.
  if (is_unknown_number(column)) return of_events ? nothing : measure_in(column, false);
  if (is_measure(sense)) return measure_in(column, of_events);
  if (sense == Sense::kUnknown) return of_events && is_last ? nothing : tag;
  if (sense == Sense::kLabel) {
    // The last cell of an event can be a whole command line, or anything.
    const bool has_other_label = has_any(columns.first(index), {Sense::kLabel});
    return of_events && is_last && (tag.name.empty() || (tag.name == "command" && has_other_label))
               ? nothing
               : tag;
  }
  if (sense == Sense::kSmallId || (sense == Sense::kFreeText && index == 0)) return tag;
  // With no label, an address or free text must be the tag, or all totals would merge into one row.
  const bool has_no_label = !of_events && std::ranges::none_of(columns, [](const Observed& each) {
    return each.term.sense == Sense::kLabel ||
           (each.term.sense == Sense::kUnknown && each.holds == Holds::kText);
  });
  // So must a leading identifier, if there are unknown measures: we could not tell how to merge
  // them.
  const bool must_keep_rows_apart =
      index == 0 && (sense == Sense::kShortLivedId || sense == Sense::kUser) &&
      std::ranges::any_of(columns, is_unknown_number) && !column.is_unreadable();
  return has_no_label &&
                 (sense == Sense::kAddress || sense == Sense::kFreeText || must_keep_rows_apart)
             ? tag
             : nothing;
}

const HeadingRule* rule_for(const Observed& column, const ParseSettings& settings) {
  if (!settings.headings) return nullptr;
  const HeadingRule* rest = nullptr;
  for (const HeadingRule& rule : *settings.headings) {
    if (rule.heading == HeadingRule::kTheRest) {
      // The time tells the ticks apart, so `*` does not apply to it.
      rest = column.term.sense == Sense::kTime ? nullptr : &rule;
    } else if (const std::string name = name_of_heading(rule.heading);
               name == name_of_heading(column.heading.text) ||
               name == name_of_heading(column.heading.text + ' ' + column.heading.unnamed_end)) {
      // Nor does `_`, under a heading that is itself a clock.
      const bool is_clock = column.heading.clock_words > 0;
      return is_clock && rule.column.role == Column::Role::kSkip ? nullptr : &rule;
    }
  }
  return rest;
}

Use use_by_rule(const Observed& column, const HeadingRule& rule, bool of_events) {
  Use use = use_of(rule.column);
  // A number that changes must not make each row a new one.
  const ToolColumn* described = column.heading.described;
  const Sense sense = described != nullptr ? look_up(column.heading.text).sense : column.term.sense;
  const bool is_changing =
      column.holds != Holds::kText &&
      (is_measure(sense) || sense == Sense::kTime ||
       (described != nullptr && (sense == Sense::kUnknown || described->column.is_value())));
  if (use.role == Role::kSkip && !of_events && !is_changing) use.role = Role::kDetail;
  use.is_code = use.role == Role::kSkip && of_events;
  use.described = described;
  if (use.role != Role::kValue) return use;
  const Use own = measure_in(column, of_events);
  use.unit = own.unit;
  if (use.name.empty()) use.name = own.name;
  return use;
}

/// Two headings can be alike, and a tag's name can mean something else to a receiver.
void make_names_legal(Columns columns, std::span<Use> uses, const ParseSettings& settings) {
  constexpr std::size_t kMostTags = 20;
  constexpr std::size_t kLongestName = 56;
  const std::vector<Use> original(uses.begin(), uses.end());
  std::set<std::string> tags(settings.fixed_tags.begin(), settings.fixed_tags.end());
  std::set<std::string> values;
  for (std::size_t index = 0; index < uses.size(); ++index) {
    Use& use = uses[index];
    if (use.name.empty()) continue;
    const bool is_tag = use.role == Role::kKey;
    const std::string group = name_of_heading(columns[index].heading.group);
    if (!group.empty() && std::ranges::count(original, use.name, &Use::name) > 1) {
      use.name = group + '_' + use.name;
    }
    use.name.resize(std::min(use.name.size(), kLongestName));
    if (is_tag && !is_letter(use.name[0])) use.name.insert(0, "c");
    if (is_tag &&
        (is_reserved_tag(use.name) || std::ranges::count(settings.fixed_tags, use.name) > 0)) {
      use.name += '_';
    }
    use.name = add_unique_name(use.name, is_tag ? tags : values);
    if (is_tag && tags.size() > kMostTags) use = {Role::kDetail};
  }
}

}  // namespace

std::vector<Use> uses_of(Columns columns, bool of_events, const ParseSettings& settings) {
  std::vector<Use> uses;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const HeadingRule* rule = rule_for(columns[index], settings);
    if (rule == nullptr) rule = columns[index].heading.described;
    Use use = rule != nullptr ? use_by_rule(columns[index], *rule, of_events)
                              : use_by_heading(columns, index, of_events);
    if (use.role == Role::kTime && std::ranges::count(uses, Role::kTime, &Use::role) > 0) use = {};
    uses.push_back(std::move(use));
  }
  // As with no description, keys and one value need no name for that.
  const auto is_bare = [](const Use& use) {
    return use.described != nullptr && use.described->column.name.empty() &&
           use.role != Role::kTime;
  };
  if (!of_events && !settings.headings && std::ranges::all_of(uses, is_bare) &&
      uses.back().role == Role::kValue && std::ranges::count(uses, Role::kValue, &Use::role) == 1) {
    uses.back().name.clear();
  }
  make_names_legal(columns, uses, settings);
  return uses;
}

std::string advice_on(Columns columns, std::span<const Use> uses, const ParseSettings& settings) {
  std::vector<std::string_view> left_out;
  std::vector<const Observed*> unread;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Observed& column = columns[index];
    if ((uses[index].role != Role::kSkip && uses[index].role != Role::kDetail) ||
        column.heading.described != nullptr || rule_for(column, settings) != nullptr) {
      continue;
    }
    const Term term = look_up(column.heading.text);
    const bool is_unread = (column.is_unreadable() && term.sense != Sense::kTime) ||
                           (uses[index].role == Role::kDetail && term.sense == Sense::kUnknown &&
                            column.holds == Holds::kText && is_digit(column.cell[0]) &&
                            column.cell.find_first_of("|/ ") != kNowhere);
    const bool may_be_duration = term.sense == Sense::kTime && term.unit.kind == Unit::Kind::kTime;
    if (is_unread) {
      unread.push_back(&column);
    } else if (column.holds == Holds::kNumber && !is_placeholder(column.cell) &&
               (is_unknown_number(column) || may_be_duration)) {
      left_out.push_back(column.heading.text);
    }
  }
  if (!unread.empty()) {
    std::string others;
    for (const Observed* each : std::span(unread).subspan(1)) {
      others += fmt::format("{} {}", others.empty() ? "; so is" : ", and", each->heading.text);
    }
    return fmt::format(
        "the column {0} is left out, since a cell such as \"{1}\" is not a number{2}; if only some "
        "cells are bad, use --columns '{0}=value', and if not, --columns '{0}=_'",
        unread[0]->heading.text, unread[0]->cell, others);
  }
  if (left_out.empty()) return {};
  return fmt::format(
      "the numbers under {} are left out, since they may be no measures; give each a role, as in "
      "--columns '{}=sample', or _ to leave it out",
      fmt::join(left_out, ", "), left_out[0]);
}

ValueName Use::value_name() const {
  return {.text = name,
          .kind = kind,
          .total = is_total ? ValueName::Total::kYes : ValueName::Total::kUnknown,
          .unit = described != nullptr ? described->unit : "",
          .help = described != nullptr ? described->help : ""};
}

std::optional<Unit> unit_of(const ToolColumn& column) {
  if (column.is_decimal == true) return Unit{Unit::Kind::kThings};
  if (column.unit.empty() && !column.is_decimal) return std::nullopt;
  std::string_view unit = column.unit;
  take_per_second(unit);
  return read_unit(unit).value_or(Unit{.has_decimal_k = !column.is_decimal});
}

Use use_of(const Column& column) {
  switch (column.role) {
    case Column::Role::kKey:
    case Column::Role::kTag: return {Role::kKey, column.name};
    case Column::Role::kName: return {Role::kName};
    case Column::Role::kTime: return {Role::kTime};
    case Column::Role::kSkip: return {};
    default: break;
  }
  return {
      Role::kValue, column.name, column.value_name().kind, {}, column.role == Column::Role::kTotal};
}

Use measure_of(std::string_view heading, std::string_view cell) {
  const Observed column = observe_number(heading, cell);
  const Sense sense = column.term.sense;
  const bool is_identifier =
      sense >= Sense::kProcessId && sense <= Sense::kSmallId && !column.term.is_doubtful;
  return is_identifier ? Use{} : measure_in(column, false);
}

std::string add_unique_name(const std::string& name, std::set<std::string>& taken) {
  std::string unique = name;
  for (int number = 2; !taken.insert(unique).second; ++number) {
    unique = fmt::format("{}_{}", name, number);
  }
  return unique;
}

}  // namespace fifomux::table
