#pragma once

#include "parse/byte_masks.hpp"

namespace fifomux {

/// A mask of 128 bits that behaves like a Word. GCC keeps its own type of that size in memory, and
/// these two halves in registers.
struct WideWord {
  constexpr WideWord(Word low_bits = 0, Word high_bits = 0) : low(low_bits), high(high_bits) {}

  friend bool operator==(WideWord a, WideWord b) {
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
  }
  friend WideWord operator~(WideWord a) { return {~a.low, ~a.high}; }
  friend WideWord operator&(WideWord a, WideWord b) { return {a.low & b.low, a.high & b.high}; }
  friend WideWord operator|(WideWord a, WideWord b) { return {a.low | b.low, a.high | b.high}; }
  friend WideWord operator^(WideWord a, WideWord b) { return {a.low ^ b.low, a.high ^ b.high}; }
  friend WideWord operator-(WideWord a, Word b) {
    return {a.low - b, a.high - (a.low < b ? 1 : 0)};
  }
  friend WideWord operator<<(WideWord a, unsigned count) {
    const Word low = a.low << count % 64;
    const Word high = a.high << count % 64 | a.low >> 1 >> (63 - count % 64);
    const Word is_near = count < 64 ? ~Word{0} : 0;
    return {low & is_near, (high & is_near) | (low & ~is_near)};
  }
  friend WideWord operator>>(WideWord a, unsigned count) {
    if (count >= 64) return a.high >> (count - 64);
    return {a.low >> count | a.high << 1 << (63 - count), a.high >> count};
  }
  WideWord& operator&=(WideWord other) { return *this = *this & other; }
  WideWord& operator|=(WideWord other) { return *this = *this | other; }
  WideWord& operator^=(WideWord other) { return *this = *this ^ other; }
  explicit operator Word() const { return low; }

  Word low;
  Word high;
};

inline unsigned first_bit(WideWord bits) {
  return bits.low != 0 ? first_bit(bits.low) : 64 + first_bit(bits.high);
}
inline unsigned last_bit(WideWord bits) {
  return bits.high != 0 ? 64 + last_bit(bits.high) : last_bit(bits.low);
}

}  // namespace fifomux
