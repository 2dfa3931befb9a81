#pragma once

#include <string>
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
  bool has_anchor = false;

  static Value of(std::string text) { return {Kind::kText, std::move(text)}; }

  /// A setting's items are compared in pairs, so there may not be very many.
  static void check_length(std::size_t length);

  [[nodiscard]] const std::string& text() const;
  /// The items of a list, or else the value alone.
  [[nodiscard]] std::vector<Value> each() const;
  /// The same as texts, each split at commas.
  [[nodiscard]] std::vector<std::string> words() const;
  [[nodiscard]] const std::vector<Value>& members() const;

  /// On one line, as YAML.
  [[nodiscard]] std::string show() const;
};

}  // namespace fifomux
