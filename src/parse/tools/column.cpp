#include "parse/tools/column.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "base/words.hpp"
#include "yaml/scalars.hpp"

namespace fifomux {
namespace {

struct Spelling {
  Column::Role role;
  std::string_view word;
  ValueName::Kind kind = ValueName::Kind::kAmount;
};

constexpr auto kSpellings = std::to_array<Spelling>({
    {Column::Role::kValue, "value"},
    {Column::Role::kTotal, "total"},
    {Column::Role::kCount, "count", ValueName::Kind::kCount},
    {Column::Role::kLevel, "level", ValueName::Kind::kLevel},
    {Column::Role::kAverage, "average", ValueName::Kind::kAverage},
    {Column::Role::kMinimum, "minimum", ValueName::Kind::kMinimum},
    {Column::Role::kMaximum, "maximum", ValueName::Kind::kMaximum},
    {Column::Role::kSample, "sample", ValueName::Kind::kSample},
    {Column::Role::kKey, "key"},
    {Column::Role::kTag, "tag"},
    {Column::Role::kName, "name"},
    {Column::Role::kTime, "time"},
    {Column::Role::kSkip, "_"},
});

const Spelling& spelling_of(Column::Role role) {
  return *std::ranges::find(kSpellings, role, &Spelling::role);
}

}  // namespace

ValueName Column::value_name() const {
  return {.text = name,
          .kind = spelling_of(role).kind,
          .total = role == Role::kTotal ? ValueName::Total::kYes : ValueName::Total::kUnknown};
}

Column Column::of(const ValueName& value) {
  if (value.total == ValueName::Total::kYes) return {Role::kTotal, value.text};
  const auto* found = std::ranges::find(kSpellings, value.kind, &Spelling::kind);
  return {found != kSpellings.end() ? found->role : Role::kValue, value.text};
}

std::string Column::text() const {
  return std::string(spelling_of(role).word) + (name.empty() ? "" : ':' + name);
}

bool take_per_second(std::string_view& heading) {
  if (heading.ends_with(')')) heading.remove_suffix(1);
  for (const std::string_view ending : {"/s", "/sec", "/second"}) {
    if (!heading.ends_with(ending)) continue;
    heading.remove_suffix(ending.size());
    return true;
  }
  return false;
}

std::string name_of_heading(std::string_view heading) {
  const std::string lower = lower_case(heading);
  std::string_view text = lower;
  const bool is_rate = take_per_second(text);
  std::string name;
  const auto append = [&](std::string_view word) {
    if (!name.empty() && !word.empty()) name += '_';
    name += word;
  };
  while (!text.empty()) {
    take_while(text, std::not_fn(is_alphanumeric));
    append(take_while(text, is_alphanumeric));
  }
  if (is_rate) append("per_s");
  if (contains(heading, "%")) append("pct");
  return name;
}

Column read_column(std::string_view word) {
  std::string_view name = word;
  const std::string_view role = take_until(name, ':');
  const auto* found = std::ranges::find(kSpellings, role, &Spelling::word);
  if (found != kSpellings.end()) {
    Column bare{found->role};
    if (bare.role == Column::Role::kTag) return {bare.role, checked_tag_name(std::string(name))};
    if (role == word) return bare;
    if (bare.is_value()) return {bare.role, checked_segment(std::string(name))};
  }
  refuse(
      "\"{}\" is not one of key, tag:NAME, name, time, _; or, with or without :NAME, of value, "
      "level, sample, total, count, average, minimum, maximum",
      word);
}

HeadingRule read_heading_rule(std::string_view word) {
  const std::size_t equals = word.rfind('=');
  if (equals == kNowhere) refuse("\"{}\" is not HEADING=ROLE, as in COMM=tag:process", word);
  return {std::string(trim(word.substr(0, equals))), read_column(trim(word.substr(equals + 1)))};
}

}  // namespace fifomux
