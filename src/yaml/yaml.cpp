#include "yaml/yaml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

// Older illumos headers, included above, define this name of one of yaml-cpp's parameters.
#undef SS
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "base/text.hpp"
#include "base/units.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kDeepest = 12;
// Aliases can make a small file into a huge tree, so the tree has limits of its own.
constexpr std::size_t kMostValues = 1'000'000;
constexpr Bytes kMostText = 16 * kMiB;

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr const char* kOpenQuote =
    "a quote is opened and not closed, and would take in the lines below; close it";

std::string too_deep() {
  return fmt::format("it is nested more than {} deep; look for a bracket that is not closed",
                     kDeepest);
}

/// A fault that the parser does not see.
struct YamlFault {
  int line;
  std::string message;
};

/// The text as it was typed, in which to find what the parser would silently misread.
using Lines = std::vector<std::string_view>;

Lines lines_of(std::string_view text) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);  // the parser's columns begin after it
  Lines lines;
  while (!text.empty()) lines.push_back(take_until(text, '\n'));
  return lines;
}

/// Throws YamlFault for what must not reach the parser.
void check_lines(const Lines& lines) {
  constexpr int kFarTooMany = 10'000;  // so that the brackets in quotes do not matter
  int open_brackets = 0;
  for (int number = 0; const std::string_view line : lines) {
    ++number;
    // After a lone CR the parser would read on, perhaps as one long comment. In UTF-16, that byte
    // can be half of a character.
    if (line.find_first_not_of('\r', line.find('\r')) != kNowhere && line.find('\0') == kNowhere) {
      throw YamlFault{number, "a line ends with CR alone; save the file with LF or CRLF"};
    }
    for (const char c : line) {
      if (c == ']' || c == '}') open_brackets = std::max(open_brackets - 1, 0);
      // The parser would keep all that follows in memory.
      if ((c == '[' || c == '{') && ++open_brackets > kFarTooMany) {
        throw YamlFault{number, too_deep()};
      }
    }
  }
}

bool is_quote(char c) { return c == '"' || c == '\''; }

/// Whether `text` begins with a quote, and does not close it.
bool leaves_quote_open(std::string_view text) {
  if (text.empty() || !is_quote(text[0])) return false;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[0] == '"' ? text[at] == '\\' : text.substr(at, 2) == "''") {
      ++at;
    } else if (text[at] == text[0]) {
      return false;
    }
  }
  return true;
}

bool is_blank_line(std::string_view line) { return line.find_first_not_of(" \t\r") == kNowhere; }

/// Whether it begins with "key:", "- " or a comment.
bool begins_entry(std::string_view line) {
  line.remove_prefix(line.find_first_not_of(" \t"));
  const std::string_view word = line.substr(0, line.find_first_of(" \r"));
  return word == "-" || word.ends_with(':') || word.starts_with('#');
}

/// Whether the value at this place, counted from 0, opens a quote that was meant to be closed. One
/// may go on over several lines, but not over a key, an item or a comment that is indented no
/// further than its own key.
bool has_runaway_quote(const Lines& lines, std::size_t index, std::size_t column) {
  if (index >= lines.size()) return false;
  const std::string_view own = lines[index];
  std::string_view value = own.substr(std::min(column, own.size()));
  // An anchor and a tag may come first.
  while (value.substr(0, 1).find_first_of("&! ") == 0) take_until(value, ' ');
  if (!leaves_quote_open(value)) return false;
  const auto next = std::find_if_not(lines.begin() + static_cast<std::ptrdiff_t>(index) + 1,
                                     lines.end(), is_blank_line);
  if (next == lines.end()) return true;
  const std::size_t start = own.find_first_not_of(' ');
  // A value on a line of its own is already indented further than its key.
  const std::size_t least = is_quote(own[start]) ? start : own.find_first_not_of(" -") + 1;
  return next->find_first_not_of(' ') < least && begins_entry(*next);
}

bool is_in_curly_quotes(std::string_view value) {
  return (value.starts_with("\u201C") && value.ends_with("\u201D")) ||
         (value.starts_with("\u2018") && value.ends_with("\u2019"));
}

/// The parser's own error, unless the cause is a quote that was left open, perhaps far above, or a
/// no-break space. Its message would lead nobody to those.
YamlFault fault_behind(const YAML::Exception& error, const Lines& lines) {
  for (int number = 0; const std::string_view line : lines) {
    if (number > error.mark.line) break;
    const std::size_t quote = line.find_first_of("\"'#");
    const std::string_view before = line.substr(0, quote);
    if ((before.ends_with(": ") || before.ends_with("- ")) &&
        has_runaway_quote(lines, static_cast<std::size_t>(number), quote)) {
      return {number + 1, kOpenQuote};
    }
    ++number;
    if (before.find("\u00A0") != kNowhere) {
      return {number, "replace the no-break space with a plain one"};
    }
  }
  return {error.mark.line + 1,
          fmt::format("not valid YAML: {}; here or above, put a value that has punctuation in "
                      "single quotes, close each bracket, indent with spaces, and put a space "
                      "after each key's colon",
                      error.msg)};
}

/// Builds a Value from the parser's events. yaml-cpp's own tree knows no merge keys, and does not
/// tell which texts were quoted.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const Lines& lines) : lines_(lines) {}

  /// Throws YamlFault or YAML::Exception.
  Value build(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(*this)) continue;
    return std::move(document_);
  }

  [[nodiscard]] int line_of_last_text() const { return line_of_last_text_; }

 private:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Kind = Value::Kind;

  /// A list or a map whose end is still to come.
  struct Open {
    Value value;
    YAML::anchor_t anchor;
  };

  void OnDocumentStart(Mark mark) override {
    // The parser takes what it cannot use for an empty document, again and again.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw YamlFault{mark.line + 1, "a stray comma or bracket; remove it"};
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark mark, YAML::anchor_t anchor) override {
    add(begin(Kind::kNothing, mark), anchor);
  }
  void OnAlias(Mark mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) {
      throw YamlFault{mark.line + 1, "an alias is inside its own anchor; move it out"};
    }
    count(found->second, open_.size(), mark.line + 1);
    Value copy = found->second;
    copy.line = mark.line + 1;
    add(std::move(copy), YAML::NullAnchor);
  }
  void OnScalar(Mark mark, Text tag, YAML::anchor_t anchor, Text text) override {
    const int line = line_of_last_text_ = mark.line + 1;
    // yaml-cpp would drop the first word, and keep the rest.
    if (tag.size() > 1 && tag.starts_with('!')) {
      throw YamlFault{line, "put a value that begins with ! in quotes"};
    }
    if (has_runaway_quote(lines_, static_cast<std::size_t>(mark.line),
                          static_cast<std::size_t>(mark.column))) {
      throw YamlFault{line, kOpenQuote};
    }
    if (tag == "?" && is_in_curly_quotes(text)) {
      throw YamlFault{line,
                      "a value is in curly quotes, which would be part of it; use straight ones"};
    }
    // A block, after | or >, ends in a newline that no setting wants.
    const bool has_newline = text.size() > 1 && text.ends_with('\n');
    add(begin(Kind::kText, mark, text.substr(0, text.size() - (has_newline ? 1 : 0))), anchor);
  }
  void OnSequenceStart(Mark mark, Text /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({begin(Kind::kList, mark), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(Mark mark, Text /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({begin(Kind::kMap, mark), anchor});
  }
  void OnMapEnd() override {
    std::vector<Value>& items = open_.back().value.items;
    items = merged(paired(std::move(items)));
    close();
  }

  Value begin(Kind kind, Mark mark, Text text = {}) {
    Value value{.kind = kind, .scalar = text, .line = mark.line + 1};
    if (document_.kind == Kind::kText) {
      throw YamlFault{document_.line, "write key: value, with a space after the colon"};
    }
    if (kind != Kind::kNothing && document_.kind != Kind::kNothing) {
      throw YamlFault{value.line,
                      "a second document begins here, and would be ignored; remove any --- above "
                      "it, and indent it like the first"};
    }
    count(value, open_.size(), value.line);
    return value;
  }

  void count(const Value& value, std::size_t depth, int line) {
    if (depth > kDeepest) throw YamlFault{line, too_deep()};
    text_ += value.scalar.size() + value.key.size();
    if (++values_ > kMostValues || text_ > kMostText) {
      throw YamlFault{line, fmt::format("with its aliases, it has more than {} values or {} of "
                                        "text; use rules with globs in place of repeats",
                                        kMostValues, size_text(kMostText))};
    }
    for (const Value& item : value.items) count(item, depth + 1, line);
  }

  void close() {
    Open last = std::move(open_.back());
    open_.pop_back();
    add(std::move(last.value), last.anchor);
  }

  void add(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = value;
    value.has_anchor = anchor != YAML::NullAnchor;
    if (!open_.empty()) {
      open_.back().value.items.push_back(std::move(value));
    } else if (value.kind != Kind::kNothing) {
      document_ = std::move(value);
    }
  }

  /// The members of a map, from its keys and values in turn.
  static std::vector<Value> paired(std::vector<Value> items) {
    std::vector<Value> members;
    std::set<std::string_view> keys;
    for (std::size_t at = 0; at + 1 < items.size(); at += 2) {
      const Value& key = items[at];
      if (key.kind != Kind::kText) {
        throw YamlFault{
            key.line,
            "a key must be a word; put text with { [ or : in quotes, and <<: before an alias"};
      }
      if (!keys.insert(key.scalar).second) {
        throw YamlFault{key.line,
                        fmt::format("\"{}\" is given twice; {}", key.scalar,
                                    key.scalar == "<<" ? "write <<: [*a, *b]" : "keep one")};
      }
      Value& member = members.emplace_back(std::move(items[at + 1]));
      member.key = key.scalar;
      member.line = key.line;
    }
    return members;
  }

  /// Puts the members of the maps under `<<` in its place. The map's own members win, and then
  /// those of the earlier map.
  static std::vector<Value> merged(std::vector<Value> members) {
    const auto merge = std::ranges::find(members, "<<", &Value::key);
    if (merge == members.end()) return members;
    std::set<std::string> keys;
    for (const Value& member : members) keys.insert(member.key);
    std::vector<Value> added;
    for (Value& map : merge->kind == Kind::kList ? merge->each() : std::vector<Value>(1, *merge)) {
      if (map.kind != Kind::kMap) {
        throw YamlFault{merge->line, "<< takes a map or a list of maps, as in <<: *common"};
      }
      for (Value& member : map.items) {
        if (keys.insert(member.key).second) added.push_back(std::move(member));
      }
    }
    members.insert(members.erase(merge), added.begin(), added.end());
    return members;
  }

  const Lines& lines_;
  Value document_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Value> anchored_;
  std::size_t values_ = 0;
  Bytes text_ = 0;
  int document_start_ = -1;
  int line_of_last_text_ = 0;
};

/// yaml-cpp lets a quote run to the end of the file if that is white space, so this asks it again
/// with a comment at the end. An even number of bytes is also text in UTF-16.
bool ends_inside_quotes(const std::string& text, const Lines& lines) {
  try {
    TreeBuilder(lines).build(text + "\n###");
  } catch (const YAML::Exception& error) {
    return error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
  } catch (const YamlFault&) {
    return false;
  }
  return false;
}

}  // namespace

Value read_yaml(const std::string& text, const std::string& file_name) {
  const Lines lines = lines_of(text);
  const auto refusal = [&](const YamlFault& fault) {
    return SettingError(
        fmt::format("{}:{}: {}", file_name, std::max(fault.line, 1), fault.message));
  };
  try {
    check_lines(lines);
    TreeBuilder builder(lines);
    Value document = builder.build(text);
    if (ends_inside_quotes(text, lines)) throw YamlFault{builder.line_of_last_text(), kOpenQuote};
    return document;
  } catch (const YamlFault& fault) {
    throw refusal(fault);
  } catch (const YAML::Exception& error) {
    throw refusal(fault_behind(error, lines));
  }
}

}  // namespace fifomux
