#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "metric/hash.hpp"

#if defined(__SSE2__) && defined(FIFOMUX_VECTORS)
#include <emmintrin.h>
#endif

// Questions about many bytes at once, answered with a bit for each byte and the first one lowest.

namespace fifomux {

using Word = std::uint64_t;

constexpr Word each_byte(unsigned char byte) { return Word{0x0101010101010101} * byte; }

/// Eight bytes, with the first one lowest.
inline Word word_at(const char* bytes) {
  const auto word = load<Word>(bytes);
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

/// Of 16 bytes, those from `low` to `high`, which is below 128.
inline Word sixteen_between(const char* bytes, char low, char high) {
#if defined(__SSE2__) && defined(FIFOMUX_VECTORS)
  const __m128i loaded = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  const __m128i above_low = _mm_sub_epi8(loaded, _mm_set1_epi8(low));
  const __m128i clamped =
      low == high ? _mm_setzero_si128()
                  : _mm_min_epu8(above_low, _mm_set1_epi8(static_cast<char>(high - low)));
  return static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(above_low, clamped)));
#else
  constexpr Word kTop = each_byte(0x80);
  const auto of_eight = [&](Word word) {
    const auto at_least = [&](int limit) {
      return (word & ~kTop) + each_byte(static_cast<unsigned char>(128 - limit));
    };
    const Word tops = at_least(low) & ~at_least(high + 1) & ~word & kTop;
    return tops * 0x0002040810204081 >> 56;  // gathers the eight top bits
  };
  return of_eight(word_at(bytes)) | of_eight(word_at(bytes + 8)) << 8;
#endif
}

template <std::size_t Count>
[[gnu::always_inline]] inline Word bytes_between(const char* bytes, char low, char high) {
  static_assert(Count % 16 == 0 && Count <= 64);
  Word mask = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < Count; at += 16) {
    mask |= sixteen_between(bytes + at, low, high) << at;
  }
  return mask;
}

constexpr Word lowest_bits(std::size_t count) { return (Word{1} << count) - 1; }

}  // namespace fifomux
