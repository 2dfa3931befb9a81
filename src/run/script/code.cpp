#include "run/script/code.hpp"

#include <utility>

#include "base/words.hpp"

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
    const std::string_view before = text.substr(0, at + 1);
    const std::string_view word = before.substr(before.find_last_of(" \t\r\n{};,") + 1);
    if (word.starts_with('u') && contains(word, ":/")) return at;
  }
  if (rest.starts_with("/*")) return past("*/", false);
  if (rest.starts_with("//")) return past("\n", false);
  if (rest[0] == '"' || rest[0] == '\'') return past(rest.substr(0, 1), true);
  if (rest[0] != '#') return at;
  const std::size_t before = text.substr(0, at).find_last_not_of(" \t");
  return before == kNowhere || text[before] == '\n' ? past("\n", true) : at;
}

}  // namespace

Code::Code(std::string text) : text_(std::move(text)), uncommented_(text_), bare_(text_) {
  for (std::size_t at = 0; at < text_.size();) {
    const std::size_t size = end_of_non_code(text_, at) - at;
    if (text_[at] != '"' && text_[at] != '\'') {
      const std::string_view line = std::string_view(text_).substr(at, size);
      hides_maps_ |=
          line.starts_with("#define") && contains(Code(std::string(line.substr(1))).bare(), "@");
      uncommented_.replace(at, size, size, ' ');
      bare_.replace(at, size, size, ' ');
    } else if (size > 2) {
      bare_.replace(at + 1, size - 2, size - 2, ' ');
    }
    at += std::max<std::size_t>(size, 1);
  }
}

std::string_view Code::bare(Extent part) const {
  return part.empty() ? "" : bare().substr(part.begin, part.end - part.begin);
}

std::string Code::one_line(Extent part) const {
  std::string line = part.empty() ? "" : uncommented_.substr(part.begin, part.end - part.begin);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

std::size_t Code::next_token(std::size_t at) const {
  return std::min(bare_.find_first_not_of(kSpace, at), bare_.size());
}

Extent Code::trimmed(Extent part) const {
  part.begin = std::min(next_token(part.begin), part.end);
  return {part.begin, part.begin + (bare(part).find_last_not_of(kSpace) + 1)};
}

Extent Code::name_at(std::size_t at) const {
  Extent name{at, at};
  while (is_identifier_char((*this)[name.end])) ++name.end;
  return name;
}

Extent Code::inside(std::size_t at) const { return {at + 1, find(")]}", {at + 1, bare_.size()})}; }

std::size_t Code::find(std::string_view characters, Extent part) const {
  for (std::size_t at = part.begin, depth = 0; at < part.end; ++at) {
    const char c = (*this)[at];
    if (depth == 0 && characters.find(c) != kNowhere) return at;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (depth > 0 && (c == ')' || c == ']' || c == '}')) --depth;
  }
  return part.end;
}

std::vector<Extent> Code::list(Extent part) const {
  std::vector<Extent> items;
  while (!trimmed(part).empty()) {
    const std::size_t comma = find(",", part);
    items.push_back(trimmed({part.begin, comma}));
    part.begin = std::min(comma + 1, part.end);
  }
  return items;
}

}  // namespace fifomux::run
