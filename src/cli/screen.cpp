#include "cli/screen.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "metric/unit.hpp"
#include "os/log.hpp"

namespace fifomux {

std::string fitted(std::string_view text, std::size_t width) {
  const std::string ascii = log::printable(text.substr(0, width + 1));
  if (ascii.size() <= width) return ascii + std::string(width - ascii.size(), ' ');
  return width == 0 ? "" : ascii.substr(0, width - 1) + '~';
}

std::string short_number(double value) {
  if (constexpr double kSmall = 0.09995; value != 0 && std::abs(value) < kSmall) {
    for (const char* suffix : {"m", "u", "n"}) {
      if (std::abs(value *= 1000) >= 0.9995) return fmt::format("{:.3g}{}", value, suffix);
    }
    return "tiny";
  }
  for (const char* suffix : {"", "k", "M", "G", "T", "P", "E"}) {
    if (std::abs(value) < 999.5) return fmt::format("{:.3g}{}", value, suffix);
    value /= 1000;
  }
  return "huge";
}

std::string amount_text(double value, std::string_view unit) {
  if (const auto known = read_unit(unit)) {
    const bool is_time = known->kind == Unit::Kind::kTime;
    return short_number(value * known->factor / (is_time ? 1e9 : 1)) + (is_time ? 's' : 'B');
  }
  return unit.empty() || unit == "count" ? short_number(value)
                                         : fmt::format("{} {}", short_number(value), unit);
}

std::string clock_text(WallTime time) {
  const std::time_t second =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm local{};
  ::localtime_r(&second, &local);
  return fmt::format("{:%H:%M:%S}", local);
}

std::string sparkline(std::span<const std::optional<double>> values, bool unicode) {
  using Glyphs = std::array<const char*, 8>;
  constexpr Glyphs kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr Glyphs kAsciiBars{"_", ".", ",", ":", "-", "=", "*", "#"};
  double low = 0;
  double high = 0;
  for (const std::optional<double>& value : values) {
    low = std::min(low, value.value_or(0));
    high = std::max(high, value.value_or(0));
  }
  std::string line;
  for (std::size_t column = values.size(); column-- > 0;) {
    const std::optional<double>& value = values[column];
    const double share = value && high > low ? (*value - low) / (high - low) : 0;
    const auto level = std::isfinite(share) ? static_cast<std::size_t>(std::lround(share * 7)) : 0;
    line += value ? (unicode ? kBars : kAsciiBars)[level] : " ";
  }
  return line;
}

std::string time_axis(const Columns& columns, std::size_t width) {
  constexpr std::size_t kBetweenLabels = 15;
  std::string line(width, ' ');
  for (std::size_t column = 0;; column += kBetweenLabels) {
    const std::string label =
        clock_text(columns.newest - columns.step * static_cast<std::int64_t>(column)) + '^';
    if (column + label.size() > width) return line;
    line.replace(width - column - label.size(), label.size(), label);
  }
}

}  // namespace fifomux
