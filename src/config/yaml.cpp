#include "config/yaml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>
#include <utility>

// Older illumos headers, included above, define this name of one of yaml-cpp's parameters.
#undef SS
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "config/yaml_mistakes.hpp"
#include "base/units.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kDeepest = 12;
// Aliases can make a small file into a huge tree, so the tree has limits of its own.
constexpr std::size_t kMostValues = 1'000'000;
constexpr Bytes kMostText = 16 * kMiB;

std::string too_deep() {
  return fmt::format("it is nested more than {} deep; look for a bracket that is not closed",
                     kDeepest);
}

/// A fault that the parser does not see.
struct YamlFault {
  int line;
  std::string message;
};

/// Builds a Value from the parser's events. yaml-cpp's own tree knows no merge keys, and does not
/// tell which texts were quoted.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const YamlMistakes& mistakes) : mistakes_(mistakes) {}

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
    std::string_view fault = mistakes_.in_quoted(line, static_cast<std::size_t>(mark.column));
    if (fault.empty() && tag == "?") fault = YamlMistakes::in_unquoted(text);
    // yaml-cpp would drop the first word, and keep the rest.
    if (tag.size() > 1 && tag.starts_with('!')) fault = "put a value that begins with ! in quotes";
    if (!fault.empty()) throw YamlFault{line, std::string(fault)};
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

  const YamlMistakes& mistakes_;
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
bool ends_inside_quotes(const std::string& text, const YamlMistakes& mistakes) {
  try {
    TreeBuilder(mistakes).build(text + "\n###");
  } catch (const YAML::Exception& error) {
    return error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
  } catch (const YamlFault&) {
    return false;
  }
  return false;
}

}  // namespace

Value read_yaml(const std::string& text, const std::string& file_name) {
  const YamlMistakes mistakes(text);
  const auto refusal = [&](int line, std::string_view message) {
    return SettingError(fmt::format("{}:{}: {}", file_name, std::max(line, 1), message));
  };
  if (const int line = mistakes.line_ended_by_cr(); line != 0) {
    throw refusal(line, "a line ends with CR alone; save the file with LF or CRLF");
  }
  if (const int line = mistakes.line_of_runaway_brackets(); line != 0) {
    throw refusal(line, too_deep());
  }
  try {
    TreeBuilder builder(mistakes);
    Value document = builder.build(text);
    if (ends_inside_quotes(text, mistakes)) {
      throw refusal(builder.line_of_last_text(), YamlMistakes::kOpenQuote);
    }
    return document;
  } catch (const YamlFault& fault) {
    throw refusal(fault.line, fault.message);
  } catch (const YAML::Exception& error) {
    const auto [line, remedy] = mistakes.behind_error(error.mark.line + 1, error.msg);
    throw refusal(line, remedy == YamlMistakes::kOpenQuote
                            ? std::string(remedy)
                            : fmt::format("not valid YAML: {}; {}", error.msg, remedy));
  }
}

}  // namespace fifomux
