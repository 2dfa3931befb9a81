#include "parse/header_words.hpp"

#include <algorithm>
#include <string>

#include "parse/decoration.hpp"
#include "parse/table/header.hpp"
#include "parse/table/vocabulary.hpp"
#include "parse/text.hpp"

namespace fifomux {
namespace {

using IsKnown = bool (*)(std::string_view word);

bool is_column_name(std::string_view word, std::span<const Column> columns, IsKnown is_known) {
  const std::string name =
      lower_case(word.substr(0, word.find_first_of("(:")));  // LAT(ms), FUNCTION:NAME
  return is_known(name) ||
         (!name.empty() && std::ranges::any_of(columns, [&](const Column& column) {
           return name == lower_case(column.name);
         }));
}

struct HeaderWords {
  std::size_t all = 0;  // 0 if any word is a number
  std::size_t known = 0;
  bool in_capitals = true;

  [[nodiscard]] bool make_header() const {
    return all == 1 ? in_capitals && known == 1 : known > (in_capitals ? 0 : all / 2);
  }
};

HeaderWords count_header_words(std::string_view line, std::span<const Column> columns,
                               IsKnown is_known) {
  HeaderWords words;
  while (true) {
    const std::string_view word = table::take_header_word(line);
    if (word.empty()) return words;
    if (is_number(word)) return {};
    ++words.all;
    if (is_column_name(word, columns, is_known)) ++words.known;
    words.in_capitals &= is_in_capitals(word);
  }
}

}  // namespace

bool has_column_gaps(std::string_view line) {
  return has_inner_padding(line) || line.find_first_of(",;\t") != kNowhere;
}

bool is_in_capitals(std::string_view text) {
  return std::ranges::none_of(text.substr(0, text.find('(', 1)), is_lower);
}

bool is_column_header(std::string_view line, std::span<const Column> columns) {
  return is_rule(line) || count_header_words(line, columns, table::suggests_header).make_header();
}

bool is_surely_column_header(std::string_view line, std::span<const Column> columns) {
  const HeaderWords words = count_header_words(line, columns, table::is_known_word);
  return is_column_header(line, columns) && (is_rule(line) || words.known > words.all / 2);
}

bool is_mostly_headings(std::string_view line) {
  const HeaderWords words = count_header_words(line, {}, table::is_known_word);
  return words.known > words.all / 2 && (words.in_capitals || words.all > 3);
}

bool has_known_heading(std::string_view line) {
  return count_header_words(line, {}, table::is_known_word).known > 0;
}

bool is_likely_column_header(std::string_view line) {
  const HeaderWords words = count_header_words(line, {}, table::is_known_word);
  return words.make_header() &&
         (words.in_capitals || words.known == words.all || has_column_gaps(line));
}

}  // namespace fifomux
