#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "base/units.hpp"
#include "yaml/value.hpp"

// The plain values that settings and tools' descriptions share. All throw SettingError.

namespace fifomux {

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw SettingError(fmt::format(format, std::forward<Args>(args)...));
}

std::string read_text(const Value& value);
std::string read_printable(const Value& value);
/// Printable text, whose lines are joined.
std::string read_help(const Value& value);
bool read_switch(const Value& value);

/// Returns `text` if it can be one segment of a metric's name.
std::string checked_segment(const std::string& text);
std::string checked_tag_name(const std::string& name);

}  // namespace fifomux
