#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fifomux {

/// An option's value, from a flag or from YAML. The accessors throw SettingError.
struct Value {
  enum class Kind : unsigned char { kNothing, kText, kList, kMap };

  Kind kind = Kind::kNothing;
  std::string scalar;
  std::string key;  // if it is a member of a map
  std::vector<Value> items;
  int line = 0;

  static Value of(std::string text) { return {Kind::kText, std::move(text)}; }

  [[nodiscard]] const std::string& text() const;
  /// The items of a list, or else the value alone.
  [[nodiscard]] std::vector<Value> each() const;
  /// The same as texts, each split at commas.
  [[nodiscard]] std::vector<std::string> words() const;
  [[nodiscard]] const std::vector<Value>& members() const;

  /// On one line, as YAML.
  [[nodiscard]] std::string show() const;
};

/// Throws SettingError, naming the file and the line.
Value read_yaml(const std::string& text, const std::string& file_name);

/// `unknown KIND "word"`, with the nearest of the `known` words.
std::string unknown_word(std::string_view kind, std::string_view word,
                         const std::vector<std::string>& known);

}  // namespace fifomux
