#include "parse/recognise/header_evidence.hpp"

#include <functional>
#include <string>

#include "parse/cells/time_line.hpp"
#include "parse/recognise/vocabulary.hpp"

namespace fifomux {
namespace {

/// As take_word(), but the separators and quotes of CSV part words too.
std::string_view take_header_word(std::string_view& line) {
  const auto is_gap = [](char c) {
    return is_blank(c) || c == ',' || c == ';' || c == '"' || c == '|';
  };
  take_while(line, is_gap);
  return take_while(line, std::not_fn(is_gap));
}

}  // namespace

bool may_be_header(std::string_view line) {
  line = without_leading_time(line);
  if (is_row_of_placeholders(line)) return false;
  if (std::ranges::none_of(line, is_letter) || read_time_line(line) || contains(line, " = ") ||
      contains(line, "+0x") || contains(line, "`") || trim_left(line).starts_with('<')) {
    return false;
  }
  // A few headings look like quantities, as "1m 5m 15m" do, but not most, and none has a fraction.
  int balance = 0;
  for (std::string_view word; !(word = take_header_word(line)).empty();) {
    // A time zone with no name, after the other headings.
    if (balance < -8 && (word.starts_with('+') || word.starts_with("-0")) && trim(line).empty()) {
      break;
    }
    const bool is_like_cell = is_quantity(word);
    if (read_local_number(word) || (is_like_cell && contains(word, "."))) return false;
    balance += is_like_cell ? 1 : -1;
  }
  return balance <= 0;
}

bool is_row_of_placeholders(std::string_view line) {
  line = trim_right(line);
  const std::size_t gap = line.find_last_of(" \t,;");
  if (gap == kNowhere || gap == 0) return false;
  const std::string_view last = line.substr(gap + 1);
  // One comma at the end is that of a title.
  const bool is_lacking =
      last.empty()
          ? line[gap - 1] == line[gap]
          : is_placeholder(last) && (last == "n/a" || std::ranges::none_of(last, is_letter));
  if (!is_lacking || std::ranges::none_of(line, is_letter) || HeaderEvidence(line).is_likely()) {
    return false;
  }
  while (!line.empty()) {
    if (read_local_number(take_header_word(line))) return false;
  }
  return true;
}

std::string_view without_leading_time(std::string_view line) {
  const auto time = read_time_line(line);
  if (!time || time->rest.empty()) return line;
  return line.substr(static_cast<std::size_t>(time->rest.data() - line.data()));
}

bool is_in_capitals(std::string_view text) {
  return std::ranges::none_of(text.substr(0, text.find('(', 1)), is_lower);
}

bool has_column_gaps(std::string_view line) {
  return has_inner_padding(line) || line.find_first_of(",;\t") != kNowhere;
}

HeaderEvidence::HeaderEvidence(std::string_view line, std::span<const Column> columns)
    : line_(line) {
  for (std::string_view rest = line; !rest.empty();) {
    if (is_number(take_header_word(rest))) return;
  }
  for (std::string_view word; !(word = take_header_word(line)).empty(); ++words_) {
    // LAT(ms), FUNCTION:NAME
    const std::string name = lower_case(word.substr(0, word.find_first_of("(:")));
    const bool is_users = !name.empty() && std::ranges::any_of(columns, [&](const Column& column) {
      return name == lower_case(column.name);
    });
    known_ += is_users || table::is_known_word(name) ? 1 : 0;
    telling_ += is_users || table::suggests_header(name) ? 1 : 0;
    in_capitals_ &= is_in_capitals(word);
  }
}

}  // namespace fifomux
