#pragma once

#include <cstdint>
#include <utility>

#include "parse/block_framer.hpp"
#include "parse/preamble.hpp"

namespace fifomux {

/// What stands above the line that is being read, which often tells what that line is.
struct Above {
  // Saved by number, so a new one goes at the end.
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
  void persist(auto& archive) { archive(last, blanks); }
};

/// The readers of all formats write here what each line turned out to be. It passes that on to
/// the framer, and keeps the little that they need to know of it later.
class EntryWriter {
 public:
  EntryWriter(const ParseSettings& settings, ParseReport& report, BlockReceiver& receiver)
      : report_(report), preamble_(report), framer_(settings, report, receiver) {}

  // See BlockFramer for these.
  void add_rows(const Entry& entry, const RowBatch& rows, const Line& lines);
  void add_row(const Entry& entry, Key key, const Number& value, const Line& line);
  void begin_entry(const Entry& entry, Key key);
  template <typename Amount>
  void add_to_entry(Key key, ValueName name, const Amount& amount) {
    rows_ += std::exchange(uncounted_rows_, 0);
    if (above_.last == Above::Last::kNoEntry) above_.last = Above::Last::kOtherEntry;
    framer_.add_to_entry(HashedKey(key), name, amount);
  }
  void end_block();

  void blank_line(const Line& line);
  void other_line();
  void tick_line(TableNames::Tick tick = TableNames::Tick::kNoProbe);
  /// A line that is a header by its words alone, with no row needed to prove it.
  void header_line(const Line& line);
  /// The line with this `number` has turned out to be a header, so it must not count as skipped.
  void confirm_header(std::uint64_t number);
  /// Tells the next block's table from others. Its rows are still read as if they had no header.
  void under_header(const TableHeader& header) { framer_.tables().header(header); }
  /// What follows the time in such a line is skipped, unless a table follows.
  void timed_line(const Line& line, Preamble::Kind kind, Skip why);
  void title_line(const Line& line, const Section& section);
  void unknown_title(const Line& line);
  /// A line that is counted as skipped, and may have been a row or an unknown title.
  void skip(const Line& line, Skip why);
  void miss_rows() { framer_.miss_rows(); }

  void pause();
  void ignore_burst() { framer_.ignore_burst(); }
  void long_silence();
  void restart();

  [[nodiscard]] const Above& above() const { return above_; }
  /// Since the last restart().
  [[nodiscard]] bool has_entries() const { return has_entries_; }
  [[nodiscard]] bool is_among_events() const { return is_among_events_; }
  [[nodiscard]] bool has_seen_default_widths() const { return has_seen_default_widths_; }
  /// An entry counts once, however many values it has.
  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  void persist(auto& archive) {
    archive(preamble_, framer_, above_, has_entries_, is_among_events_, has_seen_default_widths_,
            uncounted_rows_);
  }

 private:
  void note_entry(const Entry& entry);
  void resolve_preamble(Preamble::Next next);
  void forget_ended(BlockFramer::Ended ended);

  ParseReport& report_;
  Preamble preamble_;
  BlockFramer framer_;
  Above above_;
  bool has_entries_ = false;
  bool is_among_events_ = false;
  bool has_seen_default_widths_ = false;
  std::uint64_t rows_ = 0;
  std::uint64_t uncounted_rows_ = 0;  // an entry that has no value yet
};

}  // namespace fifomux
