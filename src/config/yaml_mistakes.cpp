#include "config/yaml_mistakes.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"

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
      if (line[at] == '#' && (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t')) break;
      text += line[at];
      if (line[at] == '[' || line[at] == '{') has_bracket = true;
      if (!is_quote(line[at]) || !begins_value(text.size() - 1)) continue;
      const std::size_t length = closing_quote(line.substr(at));
      has_open_quote = length == kNowhere;
      if (!has_open_quote) at += length;
    }
  }

  [[nodiscard]] bool begins_value(std::size_t at) const {
    const std::size_t before = at == 0 ? kNowhere : text.find_last_not_of(' ', at - 1);
    if (before == kNowhere) return true;
    const std::string_view sign(&text[before], 1);
    const bool is_in_json = sign == ":" && before > 0 && is_quote(text[before - 1]);
    return (has(":-", sign) && before + 1 < at) || (has("[{,", sign) && has_bracket) || is_in_json;
  }

  /// Whether some value begins with one of these signs.
  [[nodiscard]] bool has_value_from(std::string_view signs) const {
    for (std::size_t at = 0; (at = text.find_first_of(signs, at)) != kNowhere; ++at) {
      if (begins_value(at)) return true;
    }
    return false;
  }

  std::string text;
  bool has_bracket = false;
  bool has_open_quote = false;
};

/// The column of a line's first key or value, past the dashes of a list.
std::size_t indentation(std::string_view line) { return line.find_first_not_of(" -"); }

bool is_blank_line(std::string_view line) { return line.find_first_not_of(" \t\r") == kNowhere; }

/// Whether it begins with "key:", "- " or a comment.
bool begins_entry(std::string_view line) {
  line.remove_prefix(line.find_first_not_of(" \t"));
  const std::string_view word = line.substr(0, line.find_first_of(" \r"));
  return word == "-" || word.ends_with(':') || word.starts_with('#');
}

std::string_view remedy_for_line(std::string_view line, bool is_in_brackets,
                                 std::string_view message) {
  const BareLine bare(line);
  if (has(message, "escape") || has(message, "hex") || has(message, "unicode")) {
    return "put text that has a backslash in single quotes, and save the file as UTF-8";
  }
  if (line.starts_with("```")) return "remove the Markdown fence";
  if (!is_in_brackets && has(line.substr(0, line.find_first_not_of(" -\t")), "\t")) {
    return "indent with spaces, not tabs";
  }
  if (has(message, "anchor") || has(message, "alias")) {
    return "put a value that begins with * or & in quotes, or define the anchor above its alias";
  }
  if (bare.has_value_from("@`%")) return "put a value that begins with @, % or ` in quotes";
  if ((is_in_brackets || bare.has_bracket) && (has(bare.text, "?") || has(bare.text, "//["))) {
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

int YamlMistakes::line_ended_by_cr() const {
  const auto found = std::ranges::find_if(lines_, [](std::string_view line) {
    // In UTF-16, that byte can be half of a character.
    return line.find_first_not_of('\r', line.find('\r')) != kNowhere && line.find('\0') == kNowhere;
  });
  return found == lines_.end() ? 0 : static_cast<int>(found - lines_.begin()) + 1;
}

int YamlMistakes::line_of_runaway_brackets() const {
  constexpr std::ptrdiff_t kFarTooMany = 10'000;  // so that those in quotes do not matter
  std::ptrdiff_t open = 0;
  int number = 0;
  for (const std::string_view line : lines_) {
    ++number;
    for (const char c : line) {
      if (c == ']' || c == '}') open = std::max<std::ptrdiff_t>(open - 1, 0);
      if ((c == '[' || c == '{') && ++open > kFarTooMany) return number;
    }
  }
  return 0;
}

/// A quoted text may go on over several lines, but not over a key, an item or a comment that is
/// indented no further than its own key.
bool YamlMistakes::may_continue(int line) const {
  const auto next = std::find_if_not(lines_.begin() + line, lines_.end(), is_blank_line);
  if (next == lines_.end()) return false;
  const std::string_view own = text_of(line);
  const std::size_t start = own.find_first_not_of(' ');
  // A value on a line of its own is already indented further than its key.
  const std::size_t least = is_quote(own[start]) ? start : indentation(own) + 1;
  return next->find_first_not_of(' ') >= least || !begins_entry(*next);
}

std::string_view YamlMistakes::in_quoted(int line, std::size_t column) const {
  std::string_view rest = text_of(line).substr(std::min(column, text_of(line).size()));
  // An anchor and a tag may come first.
  while (!rest.empty() && has("&! ", rest.substr(0, 1))) take_until(rest, ' ');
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
  std::vector<int> brackets;  // the lines of those that are open
  int previous = 0;           // the last line above that has more than a comment
  bool is_in_brackets = false;
  for (int number = 1; number <= line; ++number) {
    const BareLine bare(text_of(number));
    if (bare.has_open_quote && !may_continue(number)) return {number, kOpenQuote};
    is_in_brackets = !brackets.empty();
    for (const char c : bare.text) {
      if (c == '[' || c == '{') brackets.push_back(number);
      if ((c == ']' || c == '}') && !brackets.empty()) brackets.pop_back();
    }
    if (number < line && !is_blank_line(bare.text)) previous = number;
  }
  if (const auto remedy = remedy_for_line(text_of(line), is_in_brackets, message);
      !remedy.empty()) {
    return {line, remedy};
  }
  // A key whose colon has no space after it runs on, and so the error shows on the next line.
  for (const int number : {line, previous}) {
    if (has(BareLine(text_of(number)).text, "\u00A0")) {
      return {number, "replace the no-break space with a plain one"};
    }
  }
  const std::string above = BareLine(text_of(previous)).text + ' ';
  if (has(message, "map value") && previous != 0 && !has(above, ": ") && !has(above, ":\r")) {
    return {previous, "write key: value, with a space after the colon, or # before a comment"};
  }
  if (has(message, "flow")) {
    return {brackets.empty() ? line : brackets.back(),
            "close each [, { and quote, and put commas between the items"};
  }
  if (has(message, "EOF")) return {line, "close the last quote"};
  return {line,
          "check the indentation, and put a value in quotes if it begins with punctuation or has "
          "\": \" in it"};
}

}  // namespace fifomux
