#pragma once

#include <cstddef>

// Runs a hot loop with the best instructions that this processor has. The loop is written once, and
// compiled twice: for any processor, and for one with AVX2 and BMI2, where it is a third shorter.

#if defined(__x86_64__) && defined(FIFOMUX_VECTORS) && defined(FIFOMUX_AVX2)
#define FIFOMUX_WITH_AVX2 gnu::target("avx2,bmi,bmi2,prfchw")
#endif

namespace fifomux {

struct AnyCpu {};
struct Avx2Cpu {};

/// All that `loop` calls is inlined into it, unless that is marked noinline. It runs as a
/// copy, so that what it has captured by value can stay in registers.
template <typename Loop>
[[gnu::flatten, gnu::noinline]] auto run_on(AnyCpu cpu, const Loop& loop) {
  return Loop(loop)(cpu);
}

#ifdef FIFOMUX_WITH_AVX2
template <typename Loop>
[[FIFOMUX_WITH_AVX2, gnu::flatten, gnu::noinline]] auto run_on(Avx2Cpu cpu, const Loop& loop) {
  return Loop(loop)(cpu);
}
#endif

/// Calls `loop` with one of the two tags above.
template <typename Loop>
auto run_hot(const Loop& loop) {
#ifdef FIFOMUX_WITH_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return run_on(Avx2Cpu{}, loop);
  }
#endif
  return run_on(AnyCpu{}, loop);
}

inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a function that only prefetches for one with no effect, and drops the calls to it.
  asm volatile("");
}

/// Fetches all of an object into the cache at once. With thousands of inputs, each is cold whenever
/// its turn comes, and its members would otherwise be waited for one by one.
template <typename Object>
void prefetch_whole(const Object& object) {
  constexpr std::size_t kCacheLine = 64;
  for (std::size_t at = 0; at < sizeof object; at += kCacheLine) {
    prefetch_line(reinterpret_cast<const char*>(&object) + at);
  }
}

}  // namespace fifomux
