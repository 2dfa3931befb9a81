#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "metric/number.hpp"

namespace fifomux {

template <typename Word>
Word load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Up to 32 bytes, filled up with zeros. These are hashed and compared with no branch on the size
/// of the text, which no processor could predict.
///
/// Where a text is known to have no more than 16, a `Width` of that gives the same result sooner.
struct ShortText {
  static constexpr std::size_t kCapacity = 32;
  static constexpr std::size_t kHalf = 16;

  /// All kCapacity bytes at `start` must be readable, whatever the `size`.
  template <std::size_t Width = kCapacity>
  static ShortText read(const char* start, std::size_t size) {
    const char* mask = mask_for(size);
    const auto word = [&](std::size_t at) {
      return at < Width ? load<std::uint64_t>(start + at) & load<std::uint64_t>(mask + at) : 0;
    };
    return {{word(0), word(8), word(16), word(24)}};
  }

  /// Whether it is what read() would give, given that it is of a text of that size.
  template <std::size_t Width = kCapacity>
  [[nodiscard]] bool equals(const char* start, std::size_t size) const {
    const char* mask = mask_for(size);
    const auto differences = [&](std::size_t at) {
      return (load<std::uint64_t>(start + at) & load<std::uint64_t>(mask + at)) ^ words[at / 8];
    };
    const std::uint64_t first_half = differences(0) | differences(8);
    return (Width == kHalf ? first_half : first_half | differences(16) | differences(24)) == 0;
  }

  static const char* mask_for(std::size_t size) {
    alignas(64) static constexpr auto kOnesThenZeros = [] {
      std::array<char, 2 * kCapacity> bytes{};
      for (std::size_t at = 0; at < kCapacity; ++at) bytes[at] = '\xff';
      return bytes;
    }();
    return kOnesThenZeros.data() + kCapacity - size;
  }

  std::array<std::uint64_t, 4> words;
};

/// Random in every run, so that no writer can prepare keys that collide.
extern const std::array<std::uint64_t, 4> kHashSeeds;

/// Folds the two halves of a product together.
inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  return a * b ^ static_cast<std::uint64_t>(Uint128{a} * b >> 64);
}

/// Makes one hash of a hash and any other number.
inline std::uint64_t combine_hashes(std::uint64_t hash, std::uint64_t other) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return mix(hash ^ other, kGoldenRatio);
}

inline std::uint64_t hash(const ShortText& text, std::size_t size,
                          const std::array<std::uint64_t, 4>& seeds = kHashSeeds) {
  return mix(text.words[0] ^ seeds[0], text.words[1] ^ seeds[1]) +
         mix(text.words[2] ^ seeds[2], text.words[3] ^ seeds[3]) + size;
}

std::uint64_t hash(std::string_view text);

struct TextHash {
  std::size_t operator()(std::string_view text) const { return hash(text); }
};

}  // namespace fifomux
