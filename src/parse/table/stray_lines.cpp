#include "parse/table/stray_lines.hpp"

#include <algorithm>
#include <functional>

#include "parse/recognise/header_evidence.hpp"

namespace fifomux::table {
namespace {

std::size_t count_fields(std::string_view line) {
  const auto is_gap = [](char c) { return is_blank(c) || c == ',' || c == ';'; };
  std::size_t count = 0;
  for (take_while(line, is_gap); !line.empty(); take_while(line, is_gap)) {
    take_while(line, std::not_fn(is_gap));
    ++count;
  }
  return count;
}

}  // namespace

bool is_bad_row(std::string_view line, const Plan& plan) {
  return !plan.is_all_values() && !HeaderEvidence(line).is_possible() &&
         count_fields(line) == plan.headings.size() && !begin_with_clock(plan.headings);
}

bool is_bad_first_row(std::string_view line, std::string_view header) {
  return std::ranges::none_of(header, is_lower) && !HeaderEvidence(line).is_possible() &&
         count_fields(line) == count_fields(header);
}

bool is_summary(std::string_view line, std::span<const Heading> headings) {
  const std::string_view word = take_word(line);
  return begin_with_clock(headings) && word.ends_with(':') && std::ranges::none_of(word, is_digit);
}

bool is_unreadable_header(std::string_view line, std::span<const Heading> headings) {
  std::string_view rest = line;
  return !headings.empty() && !begin_with_clock(headings) && take_word(rest) == headings[0].text &&
         !may_be_header(line);
}

bool is_total_under_rule(std::string_view line, std::span<const Heading> headings) {
  if (headings.size() < 2 || !any_word(line, is_quantity)) return false;
  const std::size_t words = count_words(line);
  const bool lacks_label = line.find_first_not_of(' ') > headings[0].end;
  const std::string_view first = take_word(line);
  if (lacks_label) return words < headings.size() && is_quantity(first);
  const std::string name = name_of_heading(first);
  return is_upper(first[0]) && (name == "sum" || name == "overall") && is_quantity(take_word(line));
}

std::optional<std::string_view> before_trailing_time(std::string_view line) {
  constexpr std::size_t kShortest = 19;
  const std::string_view last = take_last_word(line);
  const auto time =
      last.size() >= kShortest && is_digit(last[0]) ? read_time_line(last) : std::nullopt;
  return time && has_inner_padding(line) && may_be_header(line) ? std::optional(trim_right(line))
                                                                : std::nullopt;
}

bool is_frame_of_event(std::string_view line) {
  std::string_view rest = trim(line);
  return is_blank(line[0]) && !contains(rest, "  ") && !is_number(take_last_word(rest)) &&
         std::ranges::count(rest, ' ') < 3;
}

}  // namespace fifomux::table
