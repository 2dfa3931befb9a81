#pragma once

#include <cstdint>
#include <optional>

#include "base/units.hpp"

namespace fifomux {

/// Watches for signs that a tool buffers its output: bursts that have the size of a buffer.
class BufferingHint {
 public:
  explicit BufferingHint(std::uint64_t blocks = 0) : blocks_(blocks) {}
  static bool is_full_buffer(Bytes size);

  void note_bytes(Bytes size) { bytes_ += size; }
  /// `blocks` have been read in all.
  void end_burst(Instant time, bool is_inside_line, std::uint64_t blocks);
  [[nodiscard]] bool is_sure() const { return is_sure_; }

  void persist(auto& archive) { archive(bytes_, blocks_, first_full_buffer_, is_sure_); }

 private:
  Bytes bytes_ = 0;  // of this burst
  std::uint64_t blocks_;
  std::optional<Instant> first_full_buffer_;  // of an unbroken run of them
  bool is_sure_ = false;
};

}  // namespace fifomux
