#include "yaml/scalars.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "metric/name.hpp"

namespace fifomux {

std::string read_text(const Value& value) {
  if (value.text().empty()) {
    refuse("it is empty; give a value, in quotes if it is a sign such as \"!\"");
  }
  return value.text();
}

std::string read_printable(const Value& value) {
  std::string text;
  append_legal(text, read_text(value), [](Character c) { return c.is_printable(); });
  if (text != value.text()) refuse("it holds a control character or invalid UTF-8; remove that");
  return text;
}

std::string read_help(const Value& value) {
  std::string text = value.text();
  text.erase(text.find_last_not_of('\n') + 1);
  std::ranges::replace(text, '\n', ' ');
  return read_printable(Value::of(text));
}

bool read_switch(const Value& value) { return parse_switch(value.text()); }

std::string checked_segment(const std::string& text) {
  if (text.empty() || text.size() > kMaxSegment || !std::ranges::all_of(text, is_segment_char)) {
    refuse("\"{}\" is not a name; use letters, digits, _ and -", text);
  }
  return text;
}

std::string checked_tag_name(const std::string& name) {
  constexpr std::size_t kLongest = 64;
  const auto is_legal = [](char c) { return is_segment_char(c) || c == '.'; };
  if (is_reserved_tag(name)) refuse("the tag name \"{}\" is reserved; choose another", name);
  if (name.empty() || name.size() > kLongest || !is_letter(name[0]) ||
      !std::ranges::all_of(name, is_legal)) {
    refuse("\"{}\" is not a tag name; use a letter, then up to 63 letters, digits, _ - or .", name);
  }
  return name;
}

}  // namespace fifomux
