#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/cpu.hpp"
#include "base/hash.hpp"

#if defined(__SSE2__) && defined(FIFOMUX_VECTORS)
#include <immintrin.h>
#endif

// Questions about many bytes at once, answered with a bit for each byte and the first one lowest.

namespace fifomux {

using Word = std::uint64_t;

constexpr Word each_byte(unsigned char byte) { return Word{0x0101010101010101} * byte; }

constexpr Word gather_top_bits(Word tops) { return tops * 0x0002040810204081 >> 56; }

/// Eight bytes, with the first one lowest.
inline Word word_at(const char* bytes) { return as_little_endian(load<Word>(bytes)); }

/// Of 16 bytes, those from `low` to `high`, which is below 128.
inline Word sixteen_between(const char* bytes, char low, char high) {
#if defined(__SSE2__) && defined(FIFOMUX_VECTORS)
  const __m128i loaded = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  // The range is moved to the bottom of the signed bytes, where one comparison finds it.
  const __m128i moved = _mm_add_epi8(loaded, _mm_set1_epi8(static_cast<char>(-128 - low)));
  const __m128i limit = _mm_set1_epi8(static_cast<char>(-127 + high - low));
  return static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpgt_epi8(limit, moved)));
#else
  constexpr Word kTop = each_byte(0x80);
  const auto of_eight = [&](Word word) {
    const auto at_least = [&](int limit) {
      return (word & ~kTop) + each_byte(static_cast<unsigned char>(128 - limit));
    };
    return gather_top_bits(at_least(low) & ~at_least(high + 1) & ~word & kTop);
  };
  return of_eight(word_at(bytes)) | of_eight(word_at(bytes + 8)) << 8;
#endif
}

/// Of 16 bytes, those that are `byte` once the bits of `ignored` are set in them.
inline Word sixteen_equal(const char* bytes, char byte, char ignored = 0) {
#if defined(__SSE2__) && defined(FIFOMUX_VECTORS)
  const __m128i loaded = _mm_or_si128(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)),
                                      _mm_set1_epi8(ignored));
  return static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(loaded, _mm_set1_epi8(byte))));
#else
  constexpr Word kTop = each_byte(0x80);
  const auto of_eight = [&](Word word) {
    word = (word | each_byte(static_cast<unsigned char>(ignored))) ^
           each_byte(static_cast<unsigned char>(byte));
    return gather_top_bits(~(((word & ~kTop) + ~kTop) | word) & kTop);
  };
  return of_eight(word_at(bytes)) | of_eight(word_at(bytes + 8)) << 8;
#endif
}

template <std::size_t Count, typename Test>
[[gnu::always_inline]] inline Word bytes_that(const char* bytes, Test of_sixteen) {
  static_assert(Count % 16 == 0 && Count <= 64);
  Word mask = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < Count; at += 16) mask |= of_sixteen(bytes + at) << at;
  return mask;
}

template <std::size_t Count>
[[gnu::always_inline]] inline Word bytes_between(const char* bytes, char low, char high) {
  return bytes_that<Count>(bytes, [=](const char* at) { return sixteen_between(at, low, high); });
}

template <std::size_t Count>
[[gnu::always_inline]] inline Word bytes_equal(const char* bytes, char byte) {
  return bytes_that<Count>(bytes, [=](const char* at) { return sixteen_equal(at, byte); });
}

// The same for 32 bytes, in one step where the processor can.

inline Word thirty_two_between(AnyCpu /*cpu*/, const char* bytes, char low, char high) {
  return bytes_between<32>(bytes, low, high);
}

inline Word thirty_two_equal(AnyCpu /*cpu*/, const char* bytes, char byte, char ignored = 0) {
  return sixteen_equal(bytes, byte, ignored) | sixteen_equal(bytes + 16, byte, ignored) << 16;
}

#ifdef FIFOMUX_WITH_AVX2
[[FIFOMUX_WITH_AVX2]] inline Word thirty_two_between(Avx2Cpu /*cpu*/, const char* bytes, char low,
                                                     char high) {
  const __m256i loaded = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
  const __m256i moved = _mm256_add_epi8(loaded, _mm256_set1_epi8(static_cast<char>(-128 - low)));
  const __m256i limit = _mm256_set1_epi8(static_cast<char>(-127 + high - low));
  return static_cast<unsigned>(_mm256_movemask_epi8(_mm256_cmpgt_epi8(limit, moved)));
}

[[FIFOMUX_WITH_AVX2]] inline Word thirty_two_equal(Avx2Cpu /*cpu*/, const char* bytes, char byte,
                                                   char ignored = 0) {
  const __m256i loaded = _mm256_or_si256(
      _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes)), _mm256_set1_epi8(ignored));
  return static_cast<unsigned>(
      _mm256_movemask_epi8(_mm256_cmpeq_epi8(loaded, _mm256_set1_epi8(byte))));
}
#endif

template <std::size_t Count>
[[gnu::always_inline]] inline bool has_control_byte(const char* bytes) {
  using Sixteen = unsigned char __attribute__((vector_size(16)));
  auto least = load<Sixteen>(bytes);
#pragma GCC unroll 4
  for (std::size_t at = 16; at < Count; at += 16) {
    const auto next = load<Sixteen>(bytes + at);
    least = next < least ? next : least;
  }
  return sixteen_between(reinterpret_cast<const char*>(&least), 0, ' ' - 1) != 0;
}

constexpr Word lowest_bits(std::size_t count) { return (Word{1} << count) - 1; }

/// `bits` must not reach from one Word into the next.
inline void set_bits(Word& mask, Word bits, unsigned at) { mask |= bits << at; }
inline Word bits_from(Word mask, unsigned at) { return mask >> at; }

/// The positions of the lowest and the highest bit, of which there must be one.
inline unsigned first_bit(Word bits) { return static_cast<unsigned>(__builtin_ctzll(bits)); }
inline unsigned last_bit(Word bits) { return 63 ^ static_cast<unsigned>(__builtin_clzll(bits)); }

}  // namespace fifomux
