#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "metric/description.hpp"

// The words in which --columns and the descriptions of tools say what a column is.

namespace fifomux {

struct Column {
  enum class Role : std::uint8_t {
    kKey,
    kTag,
    kName,
    kValue,
    kLevel,
    kSample,
    kTime,
    kSkip,
    kTotal,
    kCount,
    kAverage,
    kMinimum,
    kMaximum,
    kMaxValue = kMaximum
  };

  [[nodiscard]] bool is_key() const { return role == Role::kKey || role == Role::kTag; }
  [[nodiscard]] bool is_value() const {
    return role >= Role::kValue && role != Role::kTime && role != Role::kSkip;
  }
  [[nodiscard]] ValueName value_name() const;
  /// The reverse of that.
  static Column of(const ValueName& value);
  /// As read_column() takes it.
  [[nodiscard]] std::string text() const;

  bool operator==(const Column&) const = default;
  void persist(auto& archive) { archive(role, name); }

  Role role = Role::kKey;
  std::string name;  // of a tag or a value
};

/// What to make of the column under a heading, whatever the heading suggests.
struct HeadingRule {
  static constexpr std::string_view kTheRest = "*";

  bool operator==(const HeadingRule&) const = default;
  void persist(auto& archive) { archive(heading, column); }

  std::string heading;
  Column column;
};

/// `rkB/s` is `rkb_per_s`, `%usr` is `usr_pct`, and `TIME (ns)` is `time_ns`.
std::string name_of_heading(std::string_view heading);
/// Removes a last parenthesis, and then "/s" or the like. Returns whether that was there.
bool take_per_second(std::string_view& heading);

/// "ROLE" and "HEADING=ROLE". They throw SettingError.
Column read_column(std::string_view word);
HeadingRule read_heading_rule(std::string_view word);

}  // namespace fifomux
