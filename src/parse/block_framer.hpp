#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "metric/blocks.hpp"
#include "metric/hash.hpp"
#include "parse/key_set.hpp"
#include "parse/report.hpp"
#include "parse/sections.hpp"
#include "parse/settings.hpp"

namespace fifomux {

/// A row, a stack or a histogram, as far as it bears on where blocks begin and end.
struct Entry {
  enum class Shape : std::uint8_t { kRow, kStack, kHistogram, kMap, kEvent };

  Shape shape = Shape::kRow;
  std::string_view key;
  std::string_view aggregation;  // if the text names it
  /// In the layout of a printa() without a format, whose newlines can be relied on.
  bool plain = false;
  /// The last blank line before it is its own: it opens with a stack, or is a keyless histogram.
  bool owns_blank = false;
  bool indented = false;
};

/// Decides where blocks begin and end, and what they are called, for every format.
class BlockFramer {
 public:
  BlockFramer(const ParseSettings& settings, ParseReport& report, BlockReceiver& receiver);

  /// Puts an entry in the open block or in a new one. Its values then go to receiver().
  void admit(const Entry& entry);
  /// How many of `rows` belong to the open block for certain, being like the last one admitted.
  std::size_t admit_run(std::span<const Row> rows);
  /// The rest of the last entry comes after a pause.
  void resume();
  /// Admits an entry with one unnamed value, and passes the value on.
  void add(const Entry& entry, const Number& value);
  [[nodiscard]] BlockReceiver& receiver() const { return receiver_; }

  void blank_line(const Line& line);
  /// A line that is no part of any block.
  void other_line();
  /// A line that the script prints once a tick: a probe line, a time, or the --end text.
  void tick_line();
  /// Returns whether the line is the title of a section.
  bool title_line(const Line& line);
  void unknown_title(const Line& line);
  /// A line that was skipped, and may have been a row or an unknown title.
  void skip(const Line& line, Skip why);

  /// Nothing came for `settle`.
  void pause();
  /// Nothing came for so long that what follows is most likely the next tick.
  void long_silence();
  void end_block();
  /// The next bytes come from another writer.
  void restart();

  /// This writer has printed some entry.
  [[nodiscard]] bool has_entries() const { return has_entries_; }
  /// The last entry was in DTrace's default layout.
  [[nodiscard]] bool is_plain() const { return plain_; }
  /// No block is open, or blank lines have come since its last entry.
  [[nodiscard]] bool at_block_start() const { return state_ == State::kClosed || blanks_ > 0; }
  [[nodiscard]] bool in_rows() const { return !at_block_start() && shape_ == Entry::Shape::kRow; }
  [[nodiscard]] bool in_stacks() const {
    return state_ != State::kClosed && shape_ == Entry::Shape::kStack && !tick_due_;
  }
  [[nodiscard]] std::size_t blank_lines() const { return blanks_; }

 private:
  enum class State : std::uint8_t { kClosed, kOpen, kPaused };

  bool continues_block(const Entry& entry);
  bool is_new_key(std::string_view key) { return seen_.insert(hash(key, key_seed_)); }
  [[nodiscard]] bool may_repeat(const Entry& entry) const;
  void begin_block(const Entry& entry);
  void select(std::string_view aggregation);
  void close_burst();

  const ParseSettings& settings_;
  ParseReport& report_;
  BlockReceiver& receiver_;
  Sections sections_;
  KeySet seen_;
  std::uint64_t key_seed_ = process_seed();

  State state_ = State::kClosed;
  Entry::Shape shape_ = Entry::Shape::kRow;
  bool plain_ = false;
  std::string aggregation_;
  std::size_t blanks_ = 0;
  std::size_t inner_blanks_ = 0;  // how many may stand between two entries of the open block
  bool separated_ = false;        // the stream marks the ends of its blocks
  bool text_seen_ = false;
  bool has_entries_ = false;
  bool entries_own_blanks_ = false;
  bool tick_due_ = false;

  unsigned unnamed_in_burst_ = 0;
  unsigned crowded_bursts_ = 0;
};

}  // namespace fifomux
