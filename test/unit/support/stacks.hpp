#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "metric/stack.hpp"

namespace fifomux::test {

/// As DTrace prints a stack, from a folded one.
inline std::string stack_of(std::string_view folded, int count) {
  std::string text = fmt::format("{:>17}\n", count);
  for (const std::string_view frame : frames_of(folded)) {
    text.insert(0, fmt::format("              {}{}\n", frame,
                               frame.find("0x") == std::string_view::npos ? "+0x1c" : ""));
  }
  return '\n' + text;
}

}  // namespace fifomux::test
