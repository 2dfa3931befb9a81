#pragma once

#include <array>
#include <utility>

#include "base/byte_masks.hpp"

namespace fifomux {

/// A mask of several Words that behaves like one. Even at two, this is much quicker than GCC's own
/// type of 128 bits, which it keeps in memory.
template <std::size_t Count>
class WideWord {
 public:
  constexpr WideWord(Word lowest = 0) : words_{lowest} {}

  friend bool operator==(const WideWord& a, const WideWord& b) {
    Word differences = 0;
    for (std::size_t i = 0; i < Count; ++i) differences |= a.words_[i] ^ b.words_[i];
    return differences == 0;
  }
  friend WideWord operator~(const WideWord& a) {
    return of([&](std::size_t i) { return ~a.words_[i]; });
  }
  friend WideWord operator&(const WideWord& a, const WideWord& b) {
    return of([&](std::size_t i) { return a.words_[i] & b.words_[i]; });
  }
  friend WideWord operator|(const WideWord& a, const WideWord& b) {
    return of([&](std::size_t i) { return a.words_[i] | b.words_[i]; });
  }
  friend WideWord operator^(const WideWord& a, const WideWord& b) {
    return of([&](std::size_t i) { return a.words_[i] ^ b.words_[i]; });
  }
  friend WideWord operator-(const WideWord& a, Word borrow) {
    return of([&](std::size_t i) {
      return a.words_[i] - std::exchange(borrow, a.words_[i] < borrow ? 1 : 0);
    });
  }
  /// By less than a Word, in both directions.
  friend WideWord operator<<(const WideWord& a, unsigned bits) {
    return of([&](std::size_t i) {
      return a.words_[i] << bits | (i == 0 ? 0 : a.words_[i - 1] >> 1 >> (63 - bits));
    });
  }
  friend WideWord operator>>(const WideWord& a, unsigned bits) {
    return of([&](std::size_t i) {
      return a.words_[i] >> bits | (i + 1 == Count ? 0 : a.words_[i + 1] << 1 << (63 - bits));
    });
  }
  WideWord& operator&=(const WideWord& other) { return *this = *this & other; }
  WideWord& operator^=(const WideWord& other) { return *this = *this ^ other; }

  /// These are as for a Word.
  friend void set_bits(WideWord& mask, Word bits, unsigned at) {
    mask = mask | of([&](std::size_t i) { return i == at / 64 ? bits << at % 64 : 0; });
  }
  friend Word bits_from(const WideWord& mask, unsigned at) {
    const WideWord moved = mask >> at % 64;
    Word found = 0;
    for (std::size_t i = 0; i < Count; ++i) found |= i == at / 64 ? moved.words_[i] : 0;
    return found;
  }
  friend unsigned first_bit(const WideWord& mask) {
    for (unsigned i = 0; i + 1 < Count; ++i) {
      if (mask.words_[i] != 0) return i * 64 + fifomux::first_bit(mask.words_[i]);
    }
    return (Count - 1) * 64 + fifomux::first_bit(mask.words_.back());
  }
  friend unsigned last_bit(const WideWord& mask) {
    for (unsigned i = Count - 1; i > 0; --i) {
      if (mask.words_[i] != 0) return i * 64 + fifomux::last_bit(mask.words_[i]);
    }
    return fifomux::last_bit(mask.words_[0]);
  }

 private:
  /// Calls `word_at` for each index in turn.
  template <typename WordAt>
  static WideWord of(WordAt word_at) {
    WideWord made;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i) made.words_[i] = word_at(i);
    return made;
  }

  std::array<Word, Count> words_;
};

}  // namespace fifomux
