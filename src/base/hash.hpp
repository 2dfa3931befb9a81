#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/number.hpp"

namespace fifomux {

template <typename Word>
Word load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// A word that was loaded from text, with the first byte lowest on any machine.
constexpr std::uint64_t as_little_endian(std::uint64_t word) {
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

// Vectors that need no alignment. Clang would ignore the alignment of a `using`.
typedef std::uint64_t Bytes16 __attribute__((vector_size(16), aligned(1), may_alias));
typedef std::uint64_t Bytes32 __attribute__((vector_size(32), aligned(1), may_alias));

inline void copy_32_bytes(const char* from, char* to) {
  *reinterpret_cast<Bytes32*>(to) = *reinterpret_cast<const Bytes32*>(from);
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
    *reinterpret_cast<Bytes32*>(words.data()) =
        *reinterpret_cast<const Bytes32*>(start) &
        *reinterpret_cast<const Bytes32*>(kOnesThenZeros.data() + kCapacity - size);
  }

  bool operator==(const ShortText& other) const {
    const Bytes16* own = reinterpret_cast<const Bytes16*>(words.data());
    const Bytes16* theirs = reinterpret_cast<const Bytes16*>(other.words.data());
    const auto differences = (own[0] ^ theirs[0]) | (own[1] ^ theirs[1]);
    return (differences[0] | differences[1]) == 0;
  }

  std::array<std::uint64_t, 4> words;
};

using HashSeeds = std::array<std::uint64_t, 4>;
/// Random in every run, so that no writer can prepare keys that collide.
extern const HashSeeds kHashSeeds;

/// Folds the two halves of a product together.
inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  return a * b ^ static_cast<std::uint64_t>(Uint128{a} * b >> 64);
}

/// Makes one hash of a hash and any other number.
inline std::uint64_t combine_hashes(std::uint64_t hash, std::uint64_t other) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return mix(hash ^ other, kGoldenRatio);
}

inline std::uint64_t hash_of_half(const ShortText& text, std::size_t word, const HashSeeds& seeds) {
  // Saved states hold hashes, so those must not depend on the machine's byte order.
  return mix(as_little_endian(text.words[word]) ^ seeds[word],
             as_little_endian(text.words[word + 1]) ^ seeds[word + 1]);
}

/// For texts of at most `Width` bytes. The hash is the same for any `Width`, but 16 halves the
/// work.
template <std::size_t Width>
class ShortTextHash {
 public:
  std::uint64_t operator()(const ShortText& text, std::size_t size) const {
    return half(text, 0) + (Width > 16 ? half(text, 2) : second_half_of_zeros_) + size;
  }

 private:
  static std::uint64_t half(const ShortText& text, std::size_t word) {
    return hash_of_half(text, word, kHashSeeds);
  }

  std::uint64_t second_half_of_zeros_ = half({}, 2);
};

inline std::uint64_t hash(const ShortText& text, std::size_t size) {
  return ShortTextHash<ShortText::kCapacity>()(text, size);
}

[[gnu::noinline]] std::uint64_t hash(std::string_view text, const HashSeeds& seeds = kHashSeeds);
/// The same in every run, for what is saved. A writer can make it collide, so do not use it for a
/// hash table.
std::uint64_t stable_hash(std::string_view text);

/// The checksum that zlib and Ethernet use.
std::uint32_t crc32_of(std::string_view bytes);

struct TextHash {
  std::size_t operator()(std::string_view text) const { return hash(text); }
};

}  // namespace fifomux
