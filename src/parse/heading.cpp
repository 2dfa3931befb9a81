#include "parse/heading.hpp"

#include <algorithm>
#include <array>

#include "parse/text.hpp"

namespace fifomux {
namespace {

bool same_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return (x | 0x20) == (y | 0x20); });
}

bool is_column_name(std::string_view word, std::span<const Column> columns) {
  static constexpr std::array<std::string_view, 32> kUsual{
      "args",  "avg",     "bytes",  "caller",   "calls", "cmd",   "comm",     "command",
      "count", "cpu",     "device", "execname", "file",  "func",  "function", "id",
      "key",   "lat",     "lock",   "max",      "name",  "nsec",  "pcomm",    "pid",
      "ppid",  "process", "ret",    "syscall",  "time",  "total", "uid",      "value"};
  word = word.substr(0, word.find_first_of("(:"));  // LAT(ms), FUNCTION:NAME
  return std::ranges::any_of(kUsual, [&](auto usual) { return same_letters(word, usual); }) ||
         std::ranges::any_of(columns, [&](const Column& c) { return same_letters(word, c.name); });
}

}  // namespace

bool is_banner(std::string_view line) {
  line = trim_right(line);
  if (line.empty() || !is_upper(line[0])) return false;
  if (line.starts_with("Attaching ") || line.starts_with("Attached ")) {
    return contains(line, " probe");
  }
  if (line == "Detaching..." || contains(line, "Ctrl-C")) return true;
  if (!take(line, "Tracing") && !take(line, "Sampling")) return false;
  // But not a row whose key is such a word.
  return contains(line, "...") ||
         (take(line, " ") && !contains(line, "  ") && !is_number(trim(line)));
}

bool is_column_header(std::string_view line, std::span<const Column> columns) {
  line = trim(line);
  if (line.size() > 2 && line.find_first_not_of("-= ") == kNowhere) return true;
  std::size_t words = 0;
  std::size_t known = 0;
  bool capitals = true;
  while (!line.empty()) {
    take_while(line, [](char c) { return is_blank(c) || c == ','; });
    const std::string_view word = take_while(line, [](char c) { return !is_blank(c) && c != ','; });
    if (word.empty()) break;
    if (is_number(word)) return false;
    ++words;
    if (is_column_name(word, columns)) ++known;
    capitals &= std::ranges::none_of(word.substr(0, word.find('(')), is_lower);
  }
  if (words == 1) return capitals && known == 1;
  return known > (capitals ? 0 : words / 2);
}

}  // namespace fifomux
