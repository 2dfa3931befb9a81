#include "run/lexer.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace fifomux::run {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

/// Past the comment, literal or preprocessor line that begins at `at`; or `at` if none does.
std::size_t end_of_non_code(std::string_view text, std::size_t at) {
  const auto past = [&](std::string_view closing, bool has_escapes) {
    std::size_t end = at + (closing == "*/" ? 2 : 1);
    while (end < text.size() && !text.substr(end).starts_with(closing)) {
      end += has_escapes && text[end] == '\\' ? 2 : 1;
    }
    return std::min(end + closing.size(), text.size());
  };
  const std::string_view rest = text.substr(at);
  if (rest[0] == '/') {
    // A probe may have a path with a wildcard, as in uprobe:/usr/lib/*/libc.so.6:malloc.
    const Extent word{text.find_last_of(" \t\r\n{};,", at) + 1, at + 1};
    if (word.in(text).starts_with('u') && word.in(text).find(":/") != std::string_view::npos) {
      return at;
    }
  }
  if (rest.starts_with("/*")) return past("*/", false);
  if (rest.starts_with("//")) return past("\n", false);
  if (rest[0] == '"' || rest[0] == '\'') return past(rest.substr(0, 1), true);
  if (rest[0] != '#') return at;
  const std::size_t before = text.substr(0, at).find_last_not_of(" \t");
  return before == std::string_view::npos || text[before] == '\n' ? past("\n", true) : at;
}

}  // namespace

std::string code_of(std::string_view text) {
  std::string code(text);
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = end_of_non_code(text, at);
    if (end == at) ++at;
    for (; at < end; ++at) code[at] = ' ';
  }
  return code;
}

std::size_t next_token(std::string_view code, std::size_t at) {
  return std::min(code.find_first_not_of(kSpace, at), code.size());
}

std::string_view code_before(std::string_view code, std::size_t at) {
  return code.substr(0, code.substr(0, at).find_last_not_of(kSpace) + 1);
}

Extent name_at(std::string_view code, std::size_t at) {
  Extent name{at, at};
  while (name.end < code.size() && is_identifier_char(code[name.end])) ++name.end;
  return name;
}

std::size_t closing_bracket(std::string_view code, std::size_t at, char closing) {
  const char opening = code[at];
  for (int depth = 0; at < code.size(); ++at) {
    depth += static_cast<int>(code[at] == opening) - static_cast<int>(code[at] == closing);
    if (depth == 0) break;
  }
  return at;
}

std::string_view enclosing_call(std::string_view code, std::size_t at) {
  for (int depth = 0; at > 0 && depth >= 0;) {
    const char c = code[--at];
    if (c == ';' || c == '{' || c == '}') break;
    depth += static_cast<int>(c == ')' || c == ']') - static_cast<int>(c == '(' || c == '[');
    if (depth >= 0 || c != '(') continue;
    const std::string_view name = code_before(code, at);
    const auto start = std::find_if_not(name.rbegin(), name.rend(), is_identifier_char);
    return name.substr(static_cast<std::size_t>(name.rend() - start));
  }
  return {};
}

}  // namespace fifomux::run
