#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fifomux {

/// Builds a key that is spread over several lines, because a stack or a hex dump is part of it.
/// A stack is named by its leaf frame, and kept whole in the key's detail.
class StackKey {
 public:
  void clear();
  /// `keys` is as key.hpp describes.
  void add_keys(std::string_view keys);
  /// Frames come leaf first.
  void add_frame(std::string_view frame);
  /// Ends the stack, if any; with `even_if_empty`, there is one.
  void end_stack(bool even_if_empty = false);

  /// The view lasts until the next call.
  std::string_view finish();
  [[nodiscard]] std::size_t size() const { return keys_.size() + folded_.size() + frames_.size(); }

 private:
  std::string keys_;
  std::string labels_;  // the keys that are no stacks, which become the roots of the folded one
  std::string folded_;  // leaf first, each frame after a semicolon
  std::string frames_;
  std::uint64_t offsets_ = 0;  // a hash: stacks that differ only there are different rows
  bool has_stack_ = false;
};

/// A line of DTrace's stack() or ustack() that can be told for one without context.
bool is_dtrace_frame(std::string_view line);

/// The heading over a string key that DTrace does not take for text.
bool is_dump_heading(std::string_view line);
/// Appends the 16 bytes that a line of such a dump shows. Returns false if it is no such line.
bool read_dump_line(std::string_view line, std::string& bytes);

}  // namespace fifomux
