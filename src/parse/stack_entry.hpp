#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "parse/read_context.hpp"
#include "parse/stack_key.hpp"

namespace fifomux {

/// A key that DTrace spreads over several lines, because a stack or a hex dump is part of it.
class StackEntry {
 public:
  enum class Step : std::uint8_t {
    kMore,
    kFrame,
    kWritten,    // the line had the value, and the entry is over
    kHistogram,  // the line is the header of a histogram with this key
    kNotMine,    // the line cannot be part of it, so the entry has no value
  };

  StackEntry() = default;
  /// `keys` stood above its first line. With none, the blank line above is the entry's own.
  StackEntry(StackKey keys, bool owns_blank, std::uint64_t first_line)
      : key_(std::move(keys)), owns_blank_(owns_blank), first_line_(first_line) {}

  Step read(const Line& line, ReadContext& context);
  /// Counts it as skipped.
  void abandon(ReadContext& context) const;

  KeyBuilder take_key() { return key_.finish(); }
  [[nodiscard]] bool owns_blank() const { return owns_blank_; }
  void persist(auto& archive) {
    archive(key_, owns_blank_, first_line_, dump_, after_blank_, doubtful_);
  }

 private:
  Step read_text(const Line& line, ReadContext& context);
  void write(const Line& line, const CutLine& rest, ReadContext& context);
  void end_dump();

  StackKey key_;
  bool owns_blank_ = false;
  std::uint64_t first_line_ = 0;
  std::optional<std::string> dump_;  // the bytes so far of a hex dump that is being read
  bool after_blank_ = false;
  /// A line that holds more keys if a histogram follows. If none does, it ends in a value, and the
  /// field before that could be a key or another value.
  std::optional<KeptLine> doubtful_;
};

}  // namespace fifomux
