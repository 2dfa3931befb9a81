#include "parse/cells/digits.hpp"

#include <optional>

namespace fifomux {

bool read_long_integer(std::string_view text, std::int64_t& value) {
  if (text.size() > 8 && text.size() <= 16) {
    const Digits high = Digits::at(text.data(), text.size() - 8);
    const Digits low = Digits::at(text.data() + text.size() - 8, 8);
    if (high.valid() && low.valid()) {
      value = high.value() * 100'000'000 + low.value();
      return true;
    }
  }
  constexpr std::size_t kLongest = 20;
  const auto integer = text.size() <= kLongest ? parse_int64(text) : std::nullopt;
  value = integer.value_or(0);
  return integer.has_value();
}

}  // namespace fifomux
