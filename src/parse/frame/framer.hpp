#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "parse/cells/layout.hpp"
#include "parse/frame/key_set.hpp"
#include "parse/frame/preamble.hpp"
#include "parse/frame/sections_hint.hpp"
#include "parse/frame/table_names.hpp"

namespace fifomux {

/// A row, a stack or a histogram, as far as it bears on where blocks begin and end.
struct Entry {
  Shape shape = Shape::kRow;
  std::string_view aggregation;  // if the text names it
  bool default_widths = false;   // see Layout
  /// It opens with a stack, or is a keyless histogram. DTrace begins those with a newline, so one
  /// blank line before it does not end the block.
  bool owns_blank = false;
  bool indented = false;
  const TableHeader* header = nullptr;  // if it was read under one
  /// What each of its values means. Empty for one that has no name.
  std::span<const ValueName> values;
  bool delimits_ticks = false;  // so a repeated key is not needed to find the next
};

/// What stands above the line that is being read, which often tells what that line is.
struct Above {
  enum class Last : std::uint8_t {
    kNoEntry,
    kFormattedRow,
    kStack,
    kOtherEntry,
    kDefaultRow,
    kMaxValue = kDefaultRow
  };

  Last last = Last::kNoEntry;  // before the blank lines
  std::size_t blanks = 0;

  [[nodiscard]] bool is_entry() const { return last != Last::kNoEntry && blanks == 0; }
  [[nodiscard]] bool is_row() const {
    return (last == Last::kFormattedRow || last == Last::kDefaultRow) && blanks == 0;
  }
  [[nodiscard]] bool is_among_stacks() const { return last == Last::kStack; }
};

/// The readers of all formats write here what each line turned out to be. It decides where blocks
/// begin and end, and what they are called.
class Framer {
 public:
  Framer(const ParseSettings& settings, ParseReport& report, BlockReceiver& receiver);

  /// Rows that are alike and follow each other, and the `lines` that they were read from.
  void add_rows(const Entry& entry, const RowBatch& rows, Line lines);
  void add_row(const Entry& entry, Key key, std::span<const Number> values, const Line& line);
  /// An entry whose values come later, perhaps after a pause.
  void begin_entry(const Entry& entry, Key key);
  void add_to_entry(Key key, const ValueName& name, const Histogram& histogram);
  void add_to_entry(Key key, const ValueName& name, const Number& value);
  void end_block();

  void blank_line(const Line& line);
  /// A line that is no part of any block.
  void other_line();
  /// A line that the script prints once a tick: a probe line, a time, or the --end text.
  void tick_line(TableNames::Tick tick = TableNames::Tick::kNoProbe);
  /// A line that is a header by its words alone, with no row needed to prove it.
  void header_line(const Line& line);
  /// The line with this `number` has turned out to be a header, so it must not count as skipped.
  void confirm_header(std::uint64_t number);
  /// Tells the next block's table from others. Its rows are still read as if they had no header.
  void under_header(const TableHeader& header) { tables_.header(header); }
  void forget_header() { tables_.forget_header(); }
  /// What follows the time in such a line is skipped, unless a table follows.
  void timed_line(const Line& line, Preamble::Kind kind, Skip why);
  void title_line(const Line& line, const Section& section);
  void unknown_title(const Line& line);
  /// A line that is counted as skipped, and may have been a row or an unknown title.
  void skip(const Line& line, Skip why);
  /// Hands over the line with this number, if it began with a time and is still in doubt; or else
  /// an empty one.
  std::string take_timed_line(std::uint64_t number, const Preamble::Test& is_wanted) {
    return preamble_.take_timed(number, is_wanted);
  }
  void miss_rows() { receiver_.miss_rows(); }

  /// Nothing came for `settle`.
  void pause();
  /// Nothing came for so long that what follows is most likely the next tick.
  void long_silence();
  /// See SectionsHint.
  void ignore_burst() { hint_.ignore_burst(); }
  /// The next bytes come from another writer.
  void restart();

  [[nodiscard]] const Above& above() const { return above_; }
  /// Since the last restart().
  [[nodiscard]] bool has_entries() const { return has_entries_; }
  [[nodiscard]] bool is_among_events() const { return is_among_events_; }
  [[nodiscard]] bool has_seen_default_widths() const { return has_seen_default_widths_; }
  /// An entry counts once, however many values it has.
  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  void persist(Archive& archive);

 private:
  friend Release2;

  enum class State : std::uint8_t { kClosed, kOpen, kPaused, kMaxValue = kPaused };
  /// What it means when a key comes twice with nothing in between.
  enum class Repeat : std::uint8_t {
    kEndsBlock,
    kAddsUnlessPaused,
    kAdds,
  };

  [[nodiscard]] Repeat repeat_of(const Entry& entry, Key key) const;
  [[nodiscard]] bool could_continue_block(const Entry& entry, Key key) const;
  bool continues_block(const Entry& entry, const HashedKey& key);
  std::size_t count_continuing(const Entry& entry, std::span<const HashedKey> keys);
  void begin_block(const Entry& entry, const HashedKey& key);
  void name_block(const Entry& entry);
  void enter(const Entry& entry, const HashedKey& key);
  const Description& described(std::span<const ValueName> values);
  void resolve_preamble(Preamble::Next next);
  void resume_entry();
  void close_block();
  void part_from_above();
  void unknown_line(std::string_view text);
  void select(std::string_view aggregation);
  void explain_rows(const Entry& entry, const RowBatch& rows, Line& lines);
  [[nodiscard]] bool settings_delimit_blocks() const;
  void close_burst(SectionsHint::End end);

  const ParseSettings& settings_;
  ParseReport& report_;
  BlockReceiver& receiver_;
  Preamble preamble_;
  Sections sections_;
  TableNames tables_;

  // The open block, or else the last one.
  State state_ = State::kClosed;
  Shape shape_ = Shape::kRow;
  Description block_;
  std::string first_name_;  // for its rows that name no aggregation
  std::uint64_t aggregation_hash_ = 0;
  std::optional<std::uint64_t> header_hash_;
  KeySet seen_;
  std::size_t inner_blanks_ = 0;  // how many may stand between two of its entries

  // What has come since its last entry.
  Above above_;
  bool tick_due_ = false;

  // What has been learned about the input.
  bool delimits_blocks_ = false;  // with blank lines, or as the settings say
  bool text_seen_ = false;
  bool entries_own_blanks_ = false;
  bool has_entries_ = false;
  bool is_among_events_ = false;
  bool has_seen_default_widths_ = false;
  SectionsHint hint_;

  std::uint64_t rows_ = 0;
  std::uint64_t uncounted_rows_ = 0;  // an entry that has no value yet
};

}  // namespace fifomux
