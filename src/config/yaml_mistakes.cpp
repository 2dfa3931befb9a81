#include "config/yaml_mistakes.hpp"

#include <algorithm>
#include <string>

#include "metric/text.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool has(std::string_view text, std::string_view part) { return text.find(part) != kNowhere; }

/// Where the quote that begins `text` is closed.
std::size_t closing_quote(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[0] == '"' ? text[at] == '\\' : text.substr(at, 2) == "''") {
      ++at;
    } else if (text[at] == text[0]) {
      return at;
    }
  }
  return kNowhere;
}

bool is_quote(char c) { return c == '"' || c == '\''; }

/// A line without its comment and without what it has in quotes, as far as one line can show.
struct BareLine {
  explicit BareLine(std::string_view line) {
    for (std::size_t at = 0; at < line.size() && !has_open_quote; ++at) {
      if (line[at] == '#' && (at == 0 || line[at - 1] == ' ')) break;
      text += line[at];
      if (!is_quote(line[at]) || !begins_value(text.size() - 1)) continue;
      const std::size_t length = closing_quote(line.substr(at));
      has_open_quote = length == kNowhere;
      if (!has_open_quote) at += length;
    }
  }

  [[nodiscard]] bool begins_value(std::size_t at) const {
    const std::size_t before = at == 0 ? kNowhere : text.find_last_not_of(' ', at - 1);
    return before == kNowhere || has(":-[{,", {&text[before], 1});
  }

  /// Whether some value begins with one of these signs.
  [[nodiscard]] bool has_value_from(std::string_view signs) const {
    for (std::size_t at = 0; (at = text.find_first_of(signs, at)) != kNowhere; ++at) {
      if (begins_value(at)) return true;
    }
    return false;
  }

  std::string text;
  bool has_open_quote = false;
};

/// The column of a line's first key or value, past the dashes of a list.
std::size_t indentation(std::string_view line) { return line.find_first_not_of(" -"); }

bool is_blank_or_comment(std::string_view line) {
  const std::size_t start = line.find_first_not_of(" \t\r");
  return start == kNowhere || line[start] == '#';
}

/// Whether it begins with "key:" or "- ".
bool begins_entry(std::string_view line) {
  line.remove_prefix(line.find_first_not_of(" \t"));
  const std::string_view word = line.substr(0, line.find_first_of(" \r"));
  return word == "-" || word.ends_with(':');
}

std::string_view remedy_for_line(std::string_view line, std::string_view message) {
  const BareLine bare(line);
  const std::size_t bracket = bare.text.find_first_of("[{");
  if (has(message, "escape") || has(message, "hex")) {
    return "put text that has a backslash in single quotes";
  }
  if (has(bare.text, "\xC2\xA0")) return "replace the no-break space with a plain one";
  if (line.starts_with("```")) return "remove the Markdown fence";
  if (line.substr(0, line.find_first_not_of(" -\t")).find('\t') != kNowhere) {
    return "indent with spaces, not tabs";
  }
  if (has(message, "anchor") || has(message, "alias")) {
    return "put a value that begins with * or & in quotes, or define the anchor above its alias";
  }
  if (bare.has_value_from("@`%")) return "put a value that begins with @, % or ` in quotes";
  if (bracket != kNowhere && (bare.text.find('?', bracket) != kNowhere || has(bare.text, "//["))) {
    return "inside [...] or {...}, put a URL or other text that has ? or [ in quotes";
  }
  return {};
}

}  // namespace

YamlMistakes::YamlMistakes(std::string_view text) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);  // the parser's columns begin after it
  while (!text.empty()) lines_.push_back(take_until(text, '\n'));
}

std::string_view YamlMistakes::text_of(int line) const {
  const auto index = static_cast<std::size_t>(line - 1);
  return index < lines_.size() ? lines_[index] : std::string_view();
}

std::string_view YamlMistakes::in_line_ends() const {
  // The parser would take the whole file for one line, and perhaps for one comment.
  const std::string_view all = lines_.size() == 1 ? lines_.front() : std::string_view();
  const bool has_more = all.find_first_not_of({"\r\0", 2}, all.find('\r')) != kNowhere;
  return has_more ? "its lines end with CR alone; save it with LF or CRLF" : "";
}

/// A quoted text may go on over several lines, but not over a key or an item beside its own.
bool YamlMistakes::may_continue(int line) const {
  const auto next = std::find_if_not(lines_.begin() + line, lines_.end(), is_blank_or_comment);
  return next != lines_.end() &&
         (!begins_entry(*next) || next->find_first_not_of(' ') > indentation(text_of(line)));
}

std::string_view YamlMistakes::in_quoted(int line, std::size_t column) const {
  const std::string_view rest = text_of(line).substr(std::min(column, text_of(line).size()));
  const bool is_open = !rest.empty() && is_quote(rest[0]) && closing_quote(rest) == kNowhere;
  return is_open && !may_continue(line) ? kOpenQuote : "";
}

std::string_view YamlMistakes::in_unquoted(std::string_view value) {
  const auto is_between = [&](std::string_view opening, std::string_view closing) {
    return value.starts_with(opening) && value.ends_with(closing);
  };
  return is_between("\u201C", "\u201D") || is_between("\u2018", "\u2019")
             ? "a value is in curly quotes, which would be part of it; use straight ones"
             : "";
}

YamlMistakes::Cause YamlMistakes::behind_error(int line, std::string_view message) const {
  for (int earlier = 1; earlier <= line; ++earlier) {
    if (BareLine(text_of(earlier)).has_open_quote && !may_continue(earlier)) {
      return {earlier, kOpenQuote};
    }
  }
  if (const std::string_view remedy = remedy_for_line(text_of(line), message); !remedy.empty()) {
    return {line, remedy};
  }
  if (has(message, "flow")) return {line, "close each [ and {, and put commas between the items"};
  if (has(message, "EOF")) return {line, "close the last quote"};
  return {line,
          "check the indentation here and above, that a space follows each key's colon, and that "
          "a value with \": \" in it is in quotes"};
}

}  // namespace fifomux
