#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "config/settings.hpp"
#include "yaml/value.hpp"

namespace fifomux {

/// One row of the table from which the flags, the YAML keys, --help and --check all come.
struct Option {
  /// Where it may be set, from the narrowest reach to the widest.
  enum class Scope : std::uint8_t { kAggregation, kInput, kDaemon };

  std::string_view key;
  /// "sink,s" for --sink and -s; empty if there is no flag. A flag that differs from its key by
  /// the plural can be repeated.
  std::string_view flag;
  std::string_view argument;  // empty for a switch
  std::string_view default_text;
  std::string_view help;
  Scope scope;
  std::function<void(const Value&, Change&)> read;

  [[nodiscard]] std::string_view long_flag() const { return flag.substr(0, flag.find(',')); }
  [[nodiscard]] bool is_repeatable() const {
    return !flag.empty() && (key == std::string(long_flag()) + 's' || key == "tools");
  }
};

std::span<const Option> all_options();
/// Some keys are in the table twice. This prefers the first whose scope is at most `widest`.
const Option* find_option(std::string_view key, Option::Scope widest = Option::Scope::kDaemon);

/// Checks a value. Throws SettingError, naming `place`.
std::shared_ptr<const Change> make_change(const Option& option, const Value& value,
                                          std::string place);

/// The default of the size `key`, grown in proportion if `count_key` has been raised to `count`.
/// None if it has not, or if `changes` give the size.
std::shared_ptr<const Change> grown_default(const Changes& changes, std::string_view key,
                                            std::string_view count_key, std::size_t count);

/// Throws SettingError if the changes, which are from one place, contradict each other.
void check_together(const Changes& changes);

}  // namespace fifomux
