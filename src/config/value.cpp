#include "config/value.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <numeric>
#include <sstream>

#include "metric/name.hpp"
#include "metric/text.hpp"
#include "metric/units.hpp"

namespace fifomux {
namespace {

// Aliases can make a small file into a huge or an endless tree.
constexpr int kDeepest = 12;
constexpr std::size_t kMostNodes = 1'000'000;

Value convert(const YAML::Node& node, int depth, std::size_t& nodes) {
  if (depth > kDeepest || ++nodes > kMostNodes) {
    throw YAML::Exception(node.Mark(), "it is nested too deeply, or an alias refers to itself");
  }
  Value value{.line = node.Mark().line + 1};
  if (node.IsScalar()) {
    value.kind = Value::Kind::kText;
    value.scalar = node.Scalar();
  } else if (node.IsSequence()) {
    value.kind = Value::Kind::kList;
    for (const YAML::Node& item : node) value.items.push_back(convert(item, depth + 1, nodes));
  } else if (node.IsMap()) {
    value.kind = Value::Kind::kMap;
    for (const auto& member : node) {
      Value item = convert(member.second, depth + 1, nodes);
      item.key = member.first.Scalar();
      item.line = member.first.Mark().line + 1;
      if (value.items.size() < 1000 && std::ranges::count(value.items, item.key, &Value::key) > 0) {
        throw YAML::Exception(member.first.Mark(), "\"" + item.key + "\" is given twice; keep one");
      }
      value.items.push_back(std::move(item));
    }
  }
  return value;
}

/// Finds where a document has content. YAML::LoadAll() would do, but never ends on a stray comma.
class Ignorer final : public YAML::EventHandler {
 public:
  YAML::Mark content = YAML::Mark::null_mark();

 private:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  void OnDocumentStart(Mark /*mark*/) override { content = YAML::Mark::null_mark(); }
  void OnDocumentEnd() override {}
  void OnNull(Mark /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(Mark /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(Mark mark, Text /*tag*/, YAML::anchor_t /*anchor*/, Text /*value*/) override {
    content = mark;
  }
  void OnSequenceStart(Mark /*mark*/, Text /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark /*mark*/, Text /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}
};

void refuse_second_document(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  Ignorer ignorer;
  if (parser.HandleNextDocument(ignorer) && parser.HandleNextDocument(ignorer) &&
      !ignorer.content.is_null()) {
    throw YAML::Exception(ignorer.content,
                          "a second document would be ignored; remove the --- above it");
  }
}

/// The parser's messages do not tell of what cannot be seen.
std::string_view hidden_cause(std::string_view text, int line_number) {
  for (; line_number > 0; --line_number) take_until(text, '\n');
  const std::string_view line = take_until(text, '\n');
  if (line.find('\r') < line.size() - 1) return "; end its lines with LF, not CR";
  if (line.find('\t') != std::string_view::npos) return "; indent with spaces, not tabs";
  if (line.find("\xC2\xA0") != std::string_view::npos) {
    return "; replace the no-break space with a plain one";
  }
  return line.starts_with("```") ? "; remove the Markdown fence" : "";
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + ((from | 0x20) == (b[i - 1] | 0x20) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

const std::string& Value::text() const {
  if (kind == Kind::kText) return scalar;
  throw SettingError(kind == Kind::kNothing
                         ? "it has no value; give one, or remove it"
                         : "it takes a single value; put text with [ { or : in quotes");
}

std::vector<Value> Value::each() const {
  if (kind == Kind::kNothing) return {};
  return kind == Kind::kList ? items : std::vector<Value>{*this};
}

std::vector<std::string> Value::words() const {
  std::vector<std::string> found;
  for (const Value& item : each()) {
    for (std::string_view rest = item.text(); !rest.empty();) {
      std::string_view word = take_until(rest, ',');
      word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
      found.emplace_back(word.substr(0, word.find_last_not_of(' ') + 1));
    }
  }
  if (found.empty()) throw SettingError("the list is empty; fill it, or remove it");
  return found;
}

const std::vector<Value>& Value::members() const {
  if (kind == Kind::kMap || kind == Kind::kNothing) return items;
  throw SettingError("it must be a map, as in {key: value}");
}

std::string Value::show() const {
  std::string out;
  if (kind == Kind::kText) {
    const bool is_bare =
        !scalar.empty() && scalar.back() != ':' && std::ranges::all_of(scalar, [](char c) {
          return is_segment_char(c) || c == '.' || c == '/' || c == ':' || c == '+' || c == '=';
        });
    is_bare ? static_cast<void>(out = scalar) : append_json(out, scalar);
    return out;
  }
  for (const Value& item : items) {
    out += (out.empty() ? "" : ", ") + (kind == Kind::kMap ? item.key + ": " : "") + item.show();
  }
  return kind == Kind::kMap ? '{' + out + '}' : '[' + out + ']';
}

Value read_yaml(const std::string& text, const std::string& file_name) {
  try {
    refuse_second_document(text);
    std::size_t nodes = 0;
    return convert(YAML::Load(text), 0, nodes);
  } catch (const YAML::Exception& error) {
    throw SettingError(fmt::format("{}:{}: not valid YAML: {}{}", file_name,
                                   std::max(error.mark.line + 1, 1), error.msg,
                                   hidden_cause(text, error.mark.line)));
  }
}

std::string unknown_word(std::string_view kind, std::string_view word,
                         const std::vector<std::string>& known) {
  constexpr std::size_t kLongestCompared = 64;
  const auto nearest = std::ranges::min_element(known, {}, [&](const std::string& candidate) {
    return edit_distance(word.substr(0, kLongestCompared), candidate);
  });
  if (edit_distance(word.substr(0, kLongestCompared), *nearest) * 2 > nearest->size() &&
      kind == "option") {
    return fmt::format("unknown option \"{}\"; see --help", word);
  }
  return fmt::format("unknown {} \"{}\"; did you mean \"{}\"?", kind, word, *nearest);
}

}  // namespace fifomux
