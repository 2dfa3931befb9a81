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
  void read(const char* start, std::size_t size) {
    alignas(64) static constexpr auto kOnesThenZeros = [] {
      std::array<char, 2 * kCapacity> bytes{};
      for (std::size_t at = 0; at < kCapacity; ++at) bytes[at] = '\xff';
      return bytes;
    }();
    using All = std::uint64_t __attribute__((vector_size(kCapacity), aligned(1), may_alias));
    *reinterpret_cast<All*>(words.data()) =
        *reinterpret_cast<const All*>(start) &
        *reinterpret_cast<const All*>(kOnesThenZeros.data() + kCapacity - size);
  }

  bool operator==(const ShortText& other) const {
    using Half = std::uint64_t __attribute__((vector_size(16), aligned(1), may_alias));
    const auto* own = reinterpret_cast<const Half*>(words.data());
    const auto* theirs = reinterpret_cast<const Half*>(other.words.data());
    const auto differences = (own[0] ^ theirs[0]) | (own[1] ^ theirs[1]);
    return (differences[0] | differences[1]) == 0;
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

inline std::uint64_t hash_first_half(const ShortText& text) {
  return mix(text.words[0] ^ kHashSeeds[0], text.words[1] ^ kHashSeeds[1]);
}
inline std::uint64_t hash_second_half(const ShortText& text) {
  return mix(text.words[2] ^ kHashSeeds[2], text.words[3] ^ kHashSeeds[3]);
}
inline std::uint64_t hash(const ShortText& text, std::size_t size) {
  return hash_first_half(text) + hash_second_half(text) + size;
}

[[gnu::noinline]] std::uint64_t hash(std::string_view text);

struct TextHash {
  std::size_t operator()(std::string_view text) const { return hash(text); }
};

}  // namespace fifomux
