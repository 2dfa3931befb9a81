#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "metric/key.hpp"

namespace fifomux {

/// Builds a key that is spread over several lines, because a stack or a hex dump is part of it.
/// A stack's part is its leaf frame, and it is kept whole in the key's detail.
class StackKey {
 public:
  void add_keys(Key keys);
  /// Frames come leaf first.
  void add_frame(std::string_view frame);
  /// What tells this entry from others, and is no part of its name.
  void add_to_fingerprint(std::string_view text) {
    fingerprint_ = combine_hashes(fingerprint_, stable_hash(text));
  }
  void end_stack();
  void end_stack_even_if_empty();
  /// Call it last.
  KeyBuilder finish();

  [[nodiscard]] std::size_t size() const {
    return parts_.key().size() + folded_.size() + frames_.size();
  }
  void persist(auto& archive) {
    archive(parts_, labels_, folded_, frames_, fingerprint_, has_stack_);
    if (!archive.is_of_release_2()) archive(depths_);
  }

 private:
  KeyBuilder parts_;
  std::string labels_;  // the keys that are no stacks, which become the roots of the folded one
  std::string folded_;  // leaf first, each frame after a semicolon
  std::string frames_;  // the same, of the stack that has not ended
  std::uint64_t fingerprint_ = 0;  // stacks that differ only in their offsets are different rows
  bool has_stack_ = false;
  Key::Depths depths_;
};

}  // namespace fifomux
