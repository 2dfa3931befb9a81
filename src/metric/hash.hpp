#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <string_view>

#include "metric/number.hpp"

namespace fifomux {

template <typename Word>
Word load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Differs in every run, so that no writer can prepare keys that collide.
inline std::uint64_t process_seed() {
  static const std::uint64_t seed = [] {
    std::random_device device;
    return std::uint64_t{device()} << 32 | device();
  }();
  return seed;
}

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const Uint128 product = Uint128{a} * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

/// Two words that stand for a text. A short text is all there, padded with zeros, so that it can be
/// compared and copied with no branch on its size; a longer one is hashed.
struct Digest {
  static constexpr std::size_t kExact = 16;

  std::uint64_t head = 0;
  std::uint64_t tail = 0;

  static Digest of(std::string_view text) {
    if (text.size() <= kExact) {
      std::array<char, kExact> padded{};
      text.copy(padded.data(), kExact);
      return {load<std::uint64_t>(padded.data()), load<std::uint64_t>(padded.data() + 8)};
    }
    const std::uint64_t seed = process_seed();
    Digest result{load<std::uint64_t>(text.data()),
                  load<std::uint64_t>(text.data() + text.size() - 8)};
    for (std::size_t at = 8; at + 8 < text.size(); at += 8) {
      result.head = mix(result.head ^ seed, load<std::uint64_t>(text.data() + at) ^ ~seed);
    }
    return result;
  }

  /// The same, where kExact bytes can be read from the start of `text` whatever its size.
  static Digest of_padded(std::string_view text) {
    if (text.size() > kExact) {
      [[unlikely]] return of(text);
    }
    static constexpr std::string_view kOnesThenZeros{
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0\0\0\0\0\0"
        "\0\0\0",
        2 * kExact};
    const char* mask = kOnesThenZeros.data() + kExact - text.size();
    return {load<std::uint64_t>(text.data()) & load<std::uint64_t>(mask),
            load<std::uint64_t>(text.data() + 8) & load<std::uint64_t>(mask + 8)};
  }

  bool operator==(const Digest&) const = default;
};

inline std::uint64_t hash(Digest words, std::uint64_t extra, std::uint64_t seed) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return mix(mix(words.head ^ seed, words.tail ^ (seed * kGoldenRatio)) ^ extra, kGoldenRatio);
}

inline std::uint64_t hash(std::string_view text, std::uint64_t seed) {
  return hash(Digest::of(text), text.size(), seed);
}

struct SeededHash {
  std::size_t operator()(std::string_view text) const { return hash(text, process_seed()); }
};

}  // namespace fifomux
