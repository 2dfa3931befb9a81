#include "run/script/edits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fifomux::run {

void Edits::add(Extent part, Rank rank, std::string text) {
  const std::string_view old =
      std::string_view(script_.code.text()).substr(part.begin, part.end - part.begin);
  text.append(static_cast<std::size_t>(std::ranges::count(old, '\n')), '\n');
  const auto [first, end] = edits_.equal_range({part.begin, rank});
  if (std::none_of(first, end, [&](const auto& each) { return each.second.text == text; })) {
    edits_.insert({{part.begin, rank}, {part.end, std::move(text)}});
  }
}

void Edits::replace(Extent part, std::string text) { add(part, Rank::kInPlace, std::move(text)); }

std::string Edits::guarded(const std::string& condition, const std::string& statement) const {
  if (condition.empty()) return statement + ';';
  // D allows an action in a branch as long as the condition is constant, and not all have `if`.
  return script_.language == Language::kD ? fmt::format("{} ? {} : 0;", condition, statement)
                                          : fmt::format("if ({}) {{ {}; }}", condition, statement);
}

void Edits::surround(const Statement& statement, const std::vector<std::string>& before,
                     const std::vector<std::string>& after) {
  const auto joined = [&](const std::vector<std::string>& statements) {
    std::string text;
    for (const std::string& each : statements) text += guarded(statement.condition, each) + ' ';
    return text;
  };
  const auto [begin, end] = statement.extent;
  const std::size_t next = script_.code.next_token(end);
  const std::size_t past = script_.code[next] == ';' ? next + 1 : end;
  add({begin, begin}, Rank::kBefore, joined(before));
  add({past, past}, Rank::kAfter, past == end ? "; " : " ");
  add({past, past}, Rank::kAfter, joined(after));
  if (!statement.needs_braces) return;
  add({begin, begin}, Rank::kOpeningBrace, "{ ");
  add({past, past}, Rank::kClosingBrace, "} ");
}

std::string Edits::applied_to(Extent part) const {
  const std::string& text = script_.code.text();
  std::string result;
  for (const auto& [place, edit] : edits_) {
    // One that lies in what has been replaced has gone with it.
    if (place.first < part.begin || edit.end > part.end) continue;
    result += text.substr(part.begin, place.first - part.begin) + edit.text;
    part.begin = edit.end;
  }
  return result + text.substr(part.begin, part.end - part.begin);
}

}  // namespace fifomux::run
