#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/number.hpp"
#include "base/text.hpp"

// Lines, and small helpers that take them apart.

namespace fifomux {

/// A line without its ending. The text is a view into the read buffer.
struct Line {
  std::string_view text;
  std::uint64_t number = 0;
};

/// A copy of one, for when the next must be seen first.
struct KeptLine {
  [[nodiscard]] Line line() const { return {text, number}; }
  void persist(auto& archive) { archive(text, number); }

  std::string text;
  std::uint64_t number = 0;
};

inline constexpr std::size_t kNowhere = std::string_view::npos;

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Lines are read in whole vectors, so this many bytes must be readable after them.
inline constexpr std::size_t kLinePadding = 64;

/// Appends kLinePadding bytes, and returns what was there before them.
inline std::string_view add_padding(std::string& lines) {
  lines.append(kLinePadding, '\0');
  return std::string_view(lines).substr(0, lines.size() - kLinePadding);
}

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

constexpr std::string_view trim_left(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim_right(std::string_view text) {
  // DTrace pads its keys with dozens of spaces.
  constexpr std::string_view kEight = "        ";
  while (text.size() >= 8 &&
         std::char_traits<char>::compare(&text[text.size() - 8], kEight.data(), 8) == 0) {
    text.remove_suffix(8);
  }
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) { return trim_right(trim_left(text)); }

/// As find(), which would stop at each blank of a padded line if `part` begins with one.
constexpr std::size_t position_of(std::string_view text, std::string_view part) {
  const std::size_t last = part.starts_with(' ') ? part.find_last_not_of(' ') : kNowhere;
  if (last == kNowhere) return text.find(part);
  for (std::size_t at = last; (at = text.find(part[last], at)) != kNowhere; ++at) {
    if (text.substr(at - last).starts_with(part)) return at - last;
  }
  return kNowhere;
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return position_of(text, part) != kNowhere;
}

/// Removes `prefix` if the text starts with it.
constexpr bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

template <typename Test>
constexpr std::string_view take_while(std::string_view& text, Test test) {
  std::size_t size = 0;
  while (size < text.size() && test(text[size])) ++size;
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(size);
  return taken;
}

/// Removes and returns the first word, which is empty if none is left.
constexpr std::string_view take_word(std::string_view& text) {
  text = trim_left(text);
  return take_while(text, [](char c) { return !is_blank(c); });
}

/// The same, from the other end. The blanks before the word stay.
constexpr std::string_view take_last_word(std::string_view& text) {
  text = trim_right(text);
  std::size_t start = text.size();
  while (start > 0 && !is_blank(text[start - 1])) --start;
  const std::string_view word = text.substr(start);
  text.remove_suffix(word.size());
  return word;
}

/// Removes and returns the first field. Fields are set apart by two blanks or a tab.
constexpr std::string_view take_field(std::string_view& text) {
  text = trim_left(text);
  std::size_t size = 0;
  while (size < text.size() && text[size] != '\t' &&
         (text[size] != ' ' || (size + 1 < text.size() && !is_blank(text[size + 1])))) {
    ++size;
  }
  const std::string_view field = text.substr(0, size);
  text.remove_prefix(size);
  return field;
}

constexpr std::size_t count_words(std::string_view text) {
  std::size_t count = 0;
  while (!take_word(text).empty()) ++count;
  return count;
}

/// Whether two spaces stand together between its words, as they do between columns.
constexpr bool has_inner_padding(std::string_view text) { return contains(trim(text), "  "); }

/// Whether its last character is a colon or a comma.
constexpr bool ends_like_title(std::string_view text) {
  text = trim_right(text);
  return text.ends_with(':') || text.ends_with(',');
}

/// Without the b'' in which Python prints bytes.
inline std::string_view without_python_quotes(std::string_view text) {
  const bool is_wrapped = text.size() > 2 && text.back() == '\'' && text.starts_with("b'");
  return is_wrapped ? text.substr(2, text.size() - 3) : text;
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// Whether `test` is true of any word.
template <typename Test>
bool any_word(std::string_view text, Test test) {
  for (text = trim(text); !text.empty();) {
    if (test(take_word(text))) return true;
  }
  return false;
}

constexpr bool is_digits(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}

constexpr bool is_hex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == kNowhere;
}

constexpr bool is_integer(std::string_view text) {
  take(text, "-");
  return is_digits(text);
}

inline bool is_number(std::string_view text) {
  return !text.empty() && is_digit(text.back()) && Number::parse(text).has_value();
}

/// Reads a count, which may pass 64 bits.
inline std::optional<Int128> parse_count(std::string_view text) {
  if (const auto small = parse_int64(text)) return *small;
  const auto number = is_integer(text) ? Number::parse(text) : std::nullopt;
  if (!number) return std::nullopt;
  return number->integer();
}

constexpr std::int64_t clamp_to_int64(Int128 value) {
  return static_cast<std::int64_t>(std::clamp<Int128>(value, INT64_MIN, INT64_MAX));
}

}  // namespace fifomux
