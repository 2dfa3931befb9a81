#include "config/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "config/options.hpp"
#include "config/readers.hpp"
#include "os/access.hpp"
#include "os/file.hpp"
#include "yaml/messages.hpp"
#include "yaml/yaml.hpp"

namespace fifomux {
namespace {

using Scope = Option::Scope;

mode_t read_mode(const Value& value) {
  std::string_view text = value.text();
  if (text.starts_with("0o")) text.remove_prefix(2);
  if (const auto mode = parse_mode(text)) return *mode;
  throw SettingError(
      fmt::format("\"{}\" is not a mode; write it in octal, as in \"0620\"", value.text()));
}

std::string unknown_key(const Value& member, const std::vector<std::string>& known) {
  if (member.has_anchor) {
    return fmt::format(
        "unknown key \"{}\"; to keep an anchor, use a key at the top level that begins with x-",
        member.key);
  }
  if (member.key.find("\xC2\xA0") != std::string::npos) {
    return "a key has a no-break space in it; replace that with a plain one";
  }
  if (member.kind == Value::Kind::kNothing && member.key.find_first_of(":=") != std::string::npos) {
    return fmt::format(
        "\"{}\" is not a setting; write key: value, with a space after the "
        "colon, and put a list in [...]",
        member.key);
  }
  return unknown_word("key", member.key, known, "fifomux.yaml(5)");
}

class ConfigReader {
 public:
  explicit ConfigReader(std::string file_name) : file_name_(std::move(file_name)) {}

  void read_document(const Value& document, Config& config) const {
    Changes changes;
    for (const Value& member : members(document)) {
      if (member.key == "inputs") {
        for (const Value& item : member.each()) config.inputs.push_back(read_input(item));
      } else if (member.key == "rules") {
        for (const Value& item : member.each()) config.rules.push_back(read_rule(item));
      } else if (!member.key.starts_with("x-")) {
        read_option(member, Scope::kDaemon, {"inputs", "rules"}, changes);
      }
    }
    check_together(changes);
    config.changes.insert(config.changes.end(), changes.begin(), changes.end());
  }

 private:
  [[nodiscard]] std::string line_of(const Value& value) const {
    return fmt::format("{}:{}", file_name_, std::max(value.line, 1));
  }
  [[nodiscard]] std::string place_of(const Value& value) const {
    return line_of(value) + (value.key.empty() ? "" : ": " + value.key);
  }

  /// Puts the place of `value` before any complaint that `read` has about it.
  template <typename Read>
  [[nodiscard]] std::invoke_result_t<Read, const Value&> at(const Value& value, Read read) const {
    try {
      return std::invoke(read, value);
    } catch (const SettingError& error) {
      throw SettingError(place_of(value) + ": " + error.what());
    }
  }
  [[nodiscard]] const std::vector<Value>& members(const Value& value) const {
    return at(value, &Value::members);
  }

  void read_option(const Value& member, Scope widest, std::vector<std::string> known,
                   Changes& changes) const {
    if (member.key == "limits") {
      for (Value limit : members(member)) {
        limit.key = "limits." + limit.key;
        read_key(limit, widest, {}, changes);
      }
    } else {
      known.emplace_back("limits");
      read_key(member, widest, std::move(known), changes);
    }
  }

  void read_key(const Value& member, Scope widest, std::vector<std::string> known,
                Changes& changes) const {
    const Option* option = find_option(member.key, widest);
    if (option == nullptr) {
      for (const Option& each : all_options()) known.emplace_back(each.key);
      throw SettingError(line_of(member) + ": " + unknown_key(member, known));
    }
    if (option->scope > widest) {
      throw SettingError(place_of(member) +
                         (option->scope == Scope::kDaemon
                              ? ": this is set for the whole daemon; move it to the top level"
                              : ": this is set for a whole input; move it to a rule "
                                "without \"aggregation\""));
    }
    changes.push_back(make_change(*option, member, place_of(member)));
  }

  [[nodiscard]] Rule read_rule(const Value& value) const {
    Rule rule{.place = line_of(value)};
    const bool is_narrow = std::ranges::count(members(value), "aggregation", &Value::key) > 0;
    for (const Value& member : members(value)) {
      if (member.key == "match") {
        rule.match = at(member, &Value::text);
      } else if (member.key == "zone") {
        rule.zone = at(member, &Value::text);
      } else if (member.key == "aggregation") {
        const std::string& glob = at(member, &Value::text);
        rule.aggregation = glob.substr(glob.starts_with('@') ? 1 : 0);
      } else {
        read_option(member, is_narrow ? Scope::kAggregation : Scope::kInput,
                    {"match", "zone", "aggregation"}, rule.changes);
      }
    }
    check_together(rule.changes);
    return rule;
  }

  [[nodiscard]] InputEntry read_input(const Value& value) const {
    InputEntry entry{.place = line_of(value)};
    if (value.kind == Value::Kind::kText) {
      entry.path = at(value, read_text);
      return entry;
    }
    const Value* needs_create = nullptr;
    for (const Value& member : members(value)) {
      if (member.key == "mode" || member.key == "group") needs_create = &member;
      if (member.key == "path") {
        entry.path = at(member, read_text);
      } else if (member.key == "create") {
        entry.create = at(member, read_switch);
      } else if (member.key == "mode") {
        entry.mode = at(member, read_mode);
      } else if (member.key == "group") {
        entry.group = at(member, read_text);
      } else {
        read_option(member, Scope::kInput, {"path", "create", "mode", "group"}, entry.changes);
      }
    }
    if (entry.path.empty()) throw SettingError(entry.place + ": an input needs a path");
    if (needs_create != nullptr && !entry.create) {
      throw SettingError(place_of(*needs_create) +
                         ": this is for a FIFO that fifomux makes; add create: true");
    }
    check_together(entry.changes);
    return entry;
  }

  std::string file_name_;
};

}  // namespace

void read_config_text(const std::string& text, const std::string& file_name, Config& config) {
  ConfigReader(file_name).read_document(read_yaml(text, file_name), config);
}

void read_config_file(const std::string& path, Config& config) {
  read_config_text(read_settings_file(path, "configuration"), path, config);
}

}  // namespace fifomux
