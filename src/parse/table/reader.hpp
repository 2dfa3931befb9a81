#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "parse/table/explanation.hpp"
#include "parse/table/row_writer.hpp"
#include "parse/table/timed_values.hpp"
#include "parse/tracers/assembler.hpp"

namespace fifomux::table {

/// Reads the tables whose headers say what their columns are. It sees each line before the
/// assembler does, takes the rows of such tables, and leaves the other lines to it.
///
/// A line with no number may be a header, and it is one if the next line fits under it. The table
/// then stays open until another header comes, since many tools print theirs only once.
class Reader {
 public:
  Reader(ReadContext& context, Assembler& assembler)
      : context_(context), assembler_(assembler), timed_(context), writer_(context) {}

  /// Returns whether it took the line.
  bool read(const Line& line);

  /// Whether the next line must go to read(), and not to any scanner.
  [[nodiscard]] bool needs_next_line() const;
  [[nodiscard]] bool expects_rows() const { return open_ != nullptr && place_ == Place::kUnderRow; }
  /// Reads the rows at the start of `lines`, if it expects_rows().
  ScannedRows scan(std::string_view lines, std::uint64_t first_line);

  /// Whether the line is a row of the open table, or would open one.
  [[nodiscard]] bool is_row(std::string_view line) const;
  /// A traced command line can end in the words above a histogram, but those come with no number.
  [[nodiscard]] bool is_row_like_header_of_bars(std::string_view line) const;

  /// No one row may decide what the columns mean, so a new table's first rows wait for each other.
  [[nodiscard]] bool is_gathering() const { return !first_rows_.empty(); }
  /// Keeps one more line, unless it is surely no row or there are enough. Returns whether it did.
  bool gather(const Line& line);
  /// A pause shows that they are one whole report. end_gathering() must follow.
  void note_end_of_report() { is_report_whole_ = is_gathering(); }
  /// Settles the columns, and returns those lines, which are to be read again.
  std::vector<KeptLine> end_gathering();

  /// A bare count of seconds since 1970 has turned out to be the time.
  void note_time() { is_under_time_ = true; }
  /// A line has come that read() does not see.
  void interrupt();
  void pause() { timed_.take_for_values(); }
  /// No line will complete one that is held.
  void release_long_name();
  FirstReport& first_report() { return writer_.first_report(); }
  /// The next bytes come from another writer.
  void restart();

  void persist(Archive& archive);
  /// Only the open table's header, which suits a reader with other settings too. It is whole lines.
  [[nodiscard]] std::string bookmark() const;
  void go_on_from(std::string_view saved);

  [[nodiscard]] const UsedDescriptions& used() const { return used_; }
  /// The table that is open, if any.
  [[nodiscard]] const Plan* plan() const { return open_; }

 private:
  friend Release2;

  /// Where the next line stands, if a table is open.
  enum class Place : std::uint8_t {
    kUnderHeader,
    kUnderRow,
    kAfterGap,
    kAmongOtherRows,
    kUnderRule,  // that follows a row
    kMaxValue = kUnderRule
  };
  /// Lines that may be a header, until a row under them proves it.
  struct Candidate {
    /// Only a line that is likely a header by its words gets more than one row to prove it.
    [[nodiscard]] bool is_likely() const { return rows_to_try > 1; }
    void persist(auto& archive) { archive(lines, number, rows_to_try, is_amid_rows); }

    HeaderLines lines;
    std::uint64_t number = 0;
    unsigned rows_to_try = 1;
    bool is_amid_rows = false;
  };

  bool read_text(const Line& line, std::string_view text);
  [[nodiscard]] std::optional<std::string> whole_row(std::string_view text) const;
  bool read_whole(const Line& line, std::string_view text);
  bool read_line_of_tool(const Line& line);
  bool refuse(const Line& line, const KnownTable& known);
  [[nodiscard]] bool may_begin_wrapped_row(const Line& line, std::string_view text) const;
  bool read_after_probe_name(const Line& line, std::string_view rest);
  bool read_known_header(const Line& line, std::string_view text);
  bool read_row(const Line& line, std::string_view text);
  bool read_unfitting_line(const Line& line, std::string_view text);
  bool read_timed(const Line& line, const TimeLine& time);
  bool pass_over_total(const Line& line);
  bool note_candidate(const Line& line, std::string_view text, bool is_amid_rows);
  bool try_candidate(const Line& line, std::string_view row);
  void advise_if_described(const HeaderLines& header, const Line& row);
  void add_plan(std::unique_ptr<Plan> plan);
  void open(const Plan& plan);
  void announce(const Plan& plan);
  void restore(const std::vector<Evidence>& sources, std::size_t open);
  void write(const ScannedRows& scanned, Line lines);
  /// If not, any line with enough words fits the open table, even a new header.
  [[nodiscard]] bool rows_differ_from_headers() const;
  [[nodiscard]] bool is_only_banner(std::string_view text) const;
  [[nodiscard]] bool fits(std::string_view row) const;

  ReadContext& context_;
  Assembler& assembler_;
  TimedValues timed_;
  RowWriter writer_;
  UsedDescriptions used_;

  std::vector<std::unique_ptr<Plan>> plans_;  // the newest is last
  const Plan* open_ = nullptr;
  Place place_ = Place::kAfterGap;
  std::optional<Candidate> candidate_;
  std::vector<KeptLine> first_rows_;
  std::size_t first_rows_size_ = 0;
  bool is_report_whole_ = false;  // only until end_gathering()
  bool is_under_time_ = false;
  std::string last_row_;
  std::optional<KeptLine> long_name_;  // whose row may go on in the next line

  const Tool* tool_ = nullptr;  // of the last described table
  unsigned lines_tried_ = 0;    // on every tool
  bool is_refusing_ = false;
};

}  // namespace fifomux::table
