#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/tally.hpp"

namespace fifomux::log {

enum class Level : std::uint8_t { kError, kWarning, kInfo, kDebug };

void set_program(std::string_view name);
void set_level(Level level);

/// From now on a thread does the writing, and a stderr that takes nothing costs only log lines.
void stop_blocking();
/// A child has no such thread, and must not touch what that may have locked.
void after_fork();
/// Gives that thread a moment to finish.
void flush();

/// `text` with every byte that could forge a line or move a cursor written as `\xNN`.
std::string printable(std::string_view text);
/// The start of a line of input, in quotes.
std::string excerpt(std::string_view text);

void write(Level level, std::string_view message);
/// A line of --explain: at any level, and without the program's name.
void write_line(std::string_view message);

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kError, fmt::format(format, std::forward<Args>(args)...));
}
template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}
template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}
template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kDebug, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace fifomux::log
