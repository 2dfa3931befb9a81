#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "metric/blocks.hpp"
#include "parse/key_set.hpp"
#include "parse/layout.hpp"
#include "parse/report.hpp"
#include "parse/sections.hpp"
#include "parse/sections_hint.hpp"
#include "parse/settings.hpp"
#include "parse/table_names.hpp"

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
  bool delimits_ticks = false;          // so a repeated key is not needed to find the next
};

/// Decides where blocks begin and end, and what they are called, for every format.
class BlockFramer {
 public:
  BlockFramer(const ParseSettings& settings, ParseReport& report, BlockReceiver& receiver);

  /// Rows that are alike and follow each other, and the `lines` that they were read from.
  void add_rows(const Entry& entry, const RowBatch& rows, Line lines);
  /// An entry whose values come later, perhaps after a pause.
  void begin_entry(const Entry& entry, const HashedKey& key);
  void add_to_entry(const HashedKey& key, ValueName name, const Histogram& histogram);
  void add_to_entry(const HashedKey& key, ValueName name, const Number& value);

  void blank_line(const Line& line);
  /// A line that is no part of any block.
  void other_line();
  /// A line that the script prints once a tick: a probe line, a time, or the --end text.
  void tick_line(TableNames::Tick tick);
  void title_line(const Section& section);
  /// Text that may be a title, though of no known section.
  void unknown_line(std::string_view text);
  void miss_rows() { receiver_.miss_rows(); }
  [[nodiscard]] TableNames& tables() { return tables_; }

  /// What a silence has brought to an end.
  enum class Ended : std::uint8_t { kNothing, kBlock, kBlockAndBlanks };
  /// Nothing came for `settle`.
  Ended pause();
  /// Nothing came for so long that what follows is most likely the next tick.
  Ended long_silence();
  /// See SectionsHint.
  void ignore_burst() { hint_.ignore_burst(); }
  void end_block();
  /// The next bytes come from another writer.
  void restart();
  void persist(Archive& archive);

 private:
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
  [[nodiscard]] AggregationName name() const { return {aggregation_, table_}; }
  void select(std::string_view aggregation);
  void explain_rows(const Entry& entry, const RowBatch& rows, Line& lines);
  [[nodiscard]] bool settings_delimit_blocks() const;
  void close_burst(SectionsHint::End end);

  const ParseSettings& settings_;
  ParseReport& report_;
  BlockReceiver& receiver_;
  Sections sections_;
  TableNames tables_;

  // The open block, or else the last one.
  State state_ = State::kClosed;
  Shape shape_ = Shape::kRow;
  std::string aggregation_;
  std::uint64_t aggregation_hash_ = 0;
  const Table* table_ = nullptr;
  std::optional<std::uint64_t> header_hash_;
  KeySet seen_;
  std::size_t inner_blanks_ = 0;  // how many may stand between two of its entries

  // What has come since its last entry.
  std::size_t blanks_ = 0;
  bool tick_due_ = false;

  // What has been learned about the input.
  bool delimits_blocks_ = false;  // with blank lines, or as the settings say
  bool text_seen_ = false;
  bool entries_own_blanks_ = false;
  SectionsHint hint_;
};

}  // namespace fifomux
