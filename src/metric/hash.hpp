#pragma once

#include <cstdint>
#include <cstring>
#include <random>
#include <string_view>

#include "metric/number.hpp"

namespace fifomux {

/// Two words that stand for a text: with its size, they identify one of up to kExact bytes.
struct Digest {
  static constexpr std::size_t kExact = 16;

  std::uint64_t head = 0;
  std::uint64_t tail = 0;

  bool operator==(const Digest&) const = default;
};

template <typename Word>
Word load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const Uint128 product = Uint128{a} * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

inline Digest digest(std::string_view text, std::uint64_t seed) {
  const char* bytes = text.data();
  const std::size_t size = text.size();
  if (size >= 8) {
    Digest result{load<std::uint64_t>(bytes), load<std::uint64_t>(bytes + size - 8)};
    for (std::size_t at = 8; at + 8 < size; at += 8) {
      result.head = mix(result.head ^ seed, load<std::uint64_t>(bytes + at) ^ ~seed);
    }
    return result;
  }
  if (size >= 4) return {load<std::uint32_t>(bytes), load<std::uint32_t>(bytes + size - 4)};
  if (size == 0) return {};
  const auto byte = [&](std::size_t at) { return std::uint64_t{load<std::uint8_t>(bytes + at)}; };
  return {byte(0) | byte(size / 2) << 8, byte(size - 1)};
}

inline std::uint64_t hash(Digest words, std::uint64_t extra, std::uint64_t seed) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return mix(mix(words.head ^ seed, words.tail ^ (seed * kGoldenRatio)) ^ extra, kGoldenRatio);
}

inline std::uint64_t hash(std::string_view text, std::uint64_t seed) {
  return hash(digest(text, seed), text.size(), seed);
}

/// Differs in every run, so that no writer can prepare keys that collide.
inline std::uint64_t process_seed() {
  static const std::uint64_t seed = [] {
    std::random_device device;
    return std::uint64_t{device()} << 32 | device();
  }();
  return seed;
}

struct SeededHash {
  std::size_t operator()(std::string_view text) const { return hash(text, process_seed()); }
};

}  // namespace fifomux
