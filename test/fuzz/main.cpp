#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (!fifomux::test::FUZZ_TARGET({reinterpret_cast<const char*>(data), size})) std::abort();
  return 0;
}
