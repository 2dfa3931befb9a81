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
struct ShortText {
  static constexpr std::size_t kCapacity = 32;

  /// All kCapacity bytes at `start` must be readable, whatever the `size`.
  static ShortText read(const char* start, std::size_t size) {
    const char* mask = mask_for(size);
    const auto word = [&](std::size_t at) {
      return load<std::uint64_t>(start + at) & load<std::uint64_t>(mask + at);
    };
    return {{word(0), word(8), word(16), word(24)}};
  }

  /// Whether it is what read() would give.
  [[nodiscard]] bool equals(const char* start, std::size_t size) const {
    using Half = std::uint64_t __attribute__((vector_size(16)));
    const char* own = reinterpret_cast<const char*>(words.data());
    const char* mask = mask_for(size);
    const auto differences = [&](std::size_t at) {
      return (load<Half>(start + at) & load<Half>(mask + at)) ^ load<Half>(own + at);
    };
    const Half both = differences(0) | differences(16);
    return (both[0] | both[1]) == 0;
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

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const Uint128 product = Uint128{a} * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

/// Makes one hash of a hash and any other number.
inline std::uint64_t combine_hashes(std::uint64_t hash, std::uint64_t other) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return mix(hash ^ other, kGoldenRatio);
}

inline std::uint64_t hash(const ShortText& text, std::size_t size) {
  return mix(text.words[0] ^ kHashSeeds[0], text.words[1] ^ kHashSeeds[1]) +
         mix(text.words[2] ^ kHashSeeds[2], text.words[3] ^ kHashSeeds[3]) + size;
}

std::uint64_t hash(std::string_view text);

struct TextHash {
  std::size_t operator()(std::string_view text) const { return hash(text); }
};

}  // namespace fifomux
