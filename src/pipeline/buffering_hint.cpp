#include "pipeline/buffering_hint.hpp"

#include <chrono>
#include <utility>

namespace fifomux {

/// stdio writes a buffer that is just full. Python writes at the print() that fills its own.
bool BufferingHint::is_full_buffer(Bytes size) {
  constexpr Bytes kLinuxBuffer = 4096;
  constexpr Bytes kIllumosBuffer = 5120;
  constexpr Bytes kPythonBuffer = 8192;
  constexpr Bytes kLongestPrint = 256;
  return size % kLinuxBuffer == 0 || size % kIllumosBuffer == 0 ||
         (size > kPythonBuffer - kLongestPrint && size < kPythonBuffer + kLongestPrint);
}

void BufferingHint::end_burst(Instant time, bool is_inside_line, std::uint64_t blocks) {
  const std::uint64_t new_blocks = blocks - std::exchange(blocks_, blocks);
  if (!is_full_buffer(std::exchange(bytes_, 0)) || (!is_inside_line && new_blocks <= 3)) {
    *this = BufferingHint(blocks);
    return;
  }
  // One large tick is written in full buffers too, but is soon over.
  is_sure_ |= first_full_buffer_ &&
              (new_blocks > 1 || time - *first_full_buffer_ >= std::chrono::seconds(1));
  if (!first_full_buffer_) first_full_buffer_ = time;
}

}  // namespace fifomux
