#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "base/byte_masks.hpp"

namespace fifomux {

/// Up to eight digits, read as one word.
class Digits {
 public:
  /// `count` is at least 1, and eight bytes can be read at `start`.
  static Digits at(const char* start, std::size_t count) {
    return Digits((word_at(start) ^ each_byte('0')) << (8 - count) * 8);
  }
  /// Eight bytes that are known to be spaces and then digits.
  static Digits after_spaces(Word word) { return Digits(word & each_byte(0x0F)); }

  [[nodiscard]] bool valid() const {
    return (((bytes_ + each_byte(128 - 10)) | bytes_) & each_byte(0x80)) == 0;
  }
  /// Joins neighbours into pairs, fours and the whole.
  [[nodiscard]] std::int64_t value() const {
    Word sum = (bytes_ * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
    sum = (sum * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
    return static_cast<std::int64_t>(sum * (Word{10000} << 32 | 1) >> 32);
  }

 private:
  explicit Digits(Word bytes) : bytes_(bytes) {}

  Word bytes_;  // a byte for each digit, with zeros before them
};

/// The values of four words for Digits::after_spaces(), which are `stride` bytes apart.
inline void four_after_spaces(AnyCpu /*cpu*/, const char* words, std::size_t stride,
                              std::int64_t* values) {
  for (std::size_t index = 0; index < 4; ++index) {
    values[index] = Digits::after_spaces(word_at(words + index * stride)).value();
  }
}

#ifdef FIFOMUX_WITH_AVX2
[[FIFOMUX_WITH_AVX2]] inline void four_after_spaces(Avx2Cpu /*cpu*/, const char* words,
                                                    std::size_t stride, std::int64_t* values) {
  const auto word = [=](std::size_t index) { return load<long long>(words + index * stride); };
  const __m256i digits =
      _mm256_setr_epi64x(word(0), word(1), word(2), word(3)) & _mm256_set1_epi8(0x0F);
  const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
  const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
  _mm256_storeu_si256(
      reinterpret_cast<__m256i*>(values),
      _mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)) + _mm256_srli_epi64(fours, 32));
}
#endif

/// This and read_integer() need 16 readable bytes at the start of `text`, and return whether it is
/// an integer of 64 bits.
[[gnu::noinline]] bool read_long_integer(std::string_view text, std::int64_t& value);

[[gnu::always_inline]] inline bool read_integer(std::string_view text, std::int64_t& value) {
  if (text.size() - 1 < 8) [[likely]] {
    const Digits digits = Digits::at(text.data(), text.size());
    if (digits.valid()) [[likely]] {
      value = digits.value();
      return true;
    }
  }
  return read_long_integer(text, value);
}

/// The same for up to eight digits, and perhaps a point and up to seven more.
[[gnu::always_inline]] inline bool read_short_decimal(std::string_view text, Number& value) {
  static constexpr auto kScales = [] {
    std::array<std::int64_t, 8> scales{1'000'000'000'000'000'000};
    for (std::size_t i = 1; i < scales.size(); ++i) scales[i] = scales[i - 1] / 10;
    return scales;
  }();
  if (text.size() > 16) return false;
  const std::size_t point = first_bit(sixteen_equal(text.data(), '.') | Word{1} << text.size());
  const std::size_t places = text.size() - std::min(point + 1, text.size());
  if (point - 1 >= 8 || places >= kScales.size()) return false;
  const Digits whole = Digits::at(text.data(), point);
  if (places == 0) {
    value = Number(whole.value());
    return whole.valid() && point == text.size();
  }
  const Digits fraction = Digits::at(text.data() + point + 1, places);
  if (!whole.valid() || !fraction.valid()) return false;
  value = Number::decimal(whole.value(), fraction.value() * kScales[places]);
  return true;
}

}  // namespace fifomux
