#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "parse/block_framer.hpp"
#include "parse/dtrace_histogram.hpp"
#include "parse/row.hpp"
#include "parse/stack_key.hpp"

namespace fifomux {

/// Reads printa() output, and any other table of rows.
///
/// A line that looks like a row may be the key of a histogram or a stack, and only the next line
/// tells. So every line is held until then, or until the input pauses.
class TableReader {
 public:
  TableReader(const ParseSettings& settings, ParseReport& report, BlockFramer& framer);

  void read(const Line& line);
  /// Reads a run of plain rows at the start of `data` by the fast path, if one is due. Returns the
  /// bytes taken, and adds the lines to `line_number`.
  std::size_t read_run(std::string_view data, std::uint64_t& line_number);

  /// The buffer that the held line points into is about to go.
  void keep_held_line();
  /// `torn` is the start of a line whose end has not come. Returns false if the silence fell
  /// inside an entry, where it ends nothing.
  bool pause(std::string_view torn);
  /// Takes the held line for what it looks like.
  void release();
  /// No more lines of this table will come.
  void finish();
  /// Forgets an entry that is half read.
  void abandon() { mode_ = Mode::kRows; }
  /// Lets go of the held line unless it may be a title, which it returns instead.
  std::optional<Line> take_title();

  [[nodiscard]] bool inside_entry() const { return mode_ == Mode::kKey || mode_ == Mode::kBuckets; }
  [[nodiscard]] bool holds_line() const { return held_.has_value(); }

 private:
  enum class Mode : std::uint8_t { kRows, kKey, kBuckets, kAgghist, kPacked, kBadBuckets };

  struct Held {
    Line line;
    std::optional<Skip> skip;  // why it is no row
    std::size_t blanks = 0;    // that came after it
    bool under_histogram = false;
    bool before_stack = false;
  };

  // table.cpp: rows, and the lines between blocks
  void read_blank(const Line& line);
  void read_row(const Line& line);
  bool read_tick_line(const Line& line);
  void read_after_probe(const Line& line, std::string_view rest);
  void read_under_header(const Line& line);
  [[nodiscard]] bool may_be_title(const Held& held) const;
  [[nodiscard]] bool awaits_entry(const Held& held, std::string_view torn) const;
  [[nodiscard]] bool is_empty_stack(const Held& held) const;
  void send_row(const Held& held);
  void send_values(const Entry& entry, const Line& line);

  // table_entry.cpp: entries of several lines
  void begin_key(const Line& line);
  bool read_key_line(const Line& line);
  bool read_key_end(const Line& line);
  bool read_empty_stack(const Line& line);
  void abandon_key();
  void begin_histogram(const Line& line);
  bool take_histogram_key();
  [[nodiscard]] std::size_t room_for_buckets() const;
  bool read_bucket(const Line& line);
  void finish_histogram();
  void send_joined_value(const Line& line);

  const ParseSettings& settings_;
  ParseReport& report_;
  BlockFramer& framer_;
  RowSplitter splitter_;
  Mode mode_ = Mode::kRows;

  std::optional<Held> held_;
  std::string held_text_;
  std::optional<std::string> proven_key_;  // of a lone row that turned out to be no title
  bool has_titles_ = false;
  bool titles_look_like_rows_ = false;
  bool seen_stack_ = false;
  bool seen_keyless_ = false;

  StackKey stack_;
  std::string dump_;
  Line key_start_;
  bool in_dump_ = false;
  bool key_owns_blank_ = false;
  std::size_t key_blanks_ = 0;

  DtraceHistogram buckets_;
  Histogram histogram_;
  std::string histogram_key_;
  Entry histogram_entry_;
  std::size_t value_index_ = 0;  // among the values and histograms that share that key
  bool after_histogram_ = false;
  bool histogram_has_block_ = false;
  bool last_histogram_bad_ = false;
};

}  // namespace fifomux
