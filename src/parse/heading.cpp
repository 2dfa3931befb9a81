#include "parse/heading.hpp"

#include <algorithm>
#include <functional>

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
  std::size_t all = 0;  // none if one is a number
  std::size_t known = 0;
  bool in_capitals = true;

  [[nodiscard]] bool make_header() const {
    return all == 1 ? in_capitals && known == 1 : known > (in_capitals ? 0 : all / 2);
  }
};

HeaderWords count_header_words(std::string_view line, std::span<const Column> columns,
                               IsKnown is_known) {
  const auto is_gap = [](char c) { return is_blank(c) || c == ',' || c == ';' || c == '"'; };
  HeaderWords words;
  while (true) {
    take_while(line, is_gap);
    const std::string_view word = take_while(line, std::not_fn(is_gap));
    if (word.empty()) return words;
    if (is_number(word)) return {};
    ++words.all;
    if (is_column_name(word, columns, is_known)) ++words.known;
    words.in_capitals &= std::ranges::none_of(word.substr(0, word.find('(', 1)), is_lower);
  }
}

/// "Linux 6.1.0 (db7)", with which sysstat's tools and sar(1) begin.
bool names_system(std::string_view line) {
  return (take(line, "Linux ") || take(line, "SunOS ")) && contains(line, ".") &&
         (contains(line, "(") || contains(line, "/")) &&
         !contains(line.substr(0, line.find('.')), "  ");
}

}  // namespace

bool is_banner(std::string_view line) {
  line = trim_right(line);
  if (line.empty() || !is_upper(line[0])) return false;
  if (line == "Detaching..." || contains(line, "Ctrl-C") || contains(line, "Ctrl+C") ||
      names_system(line)) {
    return true;
  }
  if (line.starts_with("Attaching ") || line.starts_with("Attached ")) {
    return contains(line, " probe");
  }
  if (!take(line, "Tracing") && !take(line, "Sampling")) return false;
  // But not a row whose key is such a word.
  return contains(line, "...") ||
         (take(line, " ") && !contains(line, "  ") && !is_number(trim(line)));
}

bool is_footer(std::string_view line) {
  take_while(line, [](char c) { return is_blank(c) || c == '-' || c == '"'; });
  const std::string_view word = take_while(line, is_letter);
  const std::string lower = lower_case(word);
  if (word == "Average") return line.starts_with(':') || line.starts_with("  ");
  return (lower == "total" || lower == "totals") &&
         (line.empty() || contains(" \t:,;\"", line.substr(0, 1)));
}

bool is_total_label(std::string_view cell) {
  const std::string lower = lower_case(cell);
  return lower == "total" || lower == "totals" || lower == "subtotal" || lower == "grand total";
}

bool is_rule(std::string_view line) {
  line = trim(line);
  return line.size() > 2 && line.find_first_not_of("-= ,;") == kNowhere;
}

bool is_column_header(std::string_view line, std::span<const Column> columns) {
  return is_rule(line) || count_header_words(line, columns, table::is_usual_word).make_header();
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
         (words.in_capitals || words.known == words.all || contains(trim(line), "  ") ||
          line.find_first_of(",;\t") != kNowhere);
}

}  // namespace fifomux
