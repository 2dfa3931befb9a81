#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "parse/classify.hpp"
#include "parse/held_line.hpp"
#include "parse/histogram_entry.hpp"
#include "parse/read_context.hpp"
#include "parse/stack_entry.hpp"

namespace fifomux {

/// Puts the lines of printa(), and of any other table, together into entries.
///
///     Between --text--> Holding --header--> HistogramEntry --blank--> AfterHistogram
///        |                 |                      ^
///        +------frame------+--> StackEntry --header
///
/// Any other line writes what is held, and is then read as from Between.
class Assembler {
 public:
  explicit Assembler(ReadContext& context) : context_(context), rules_(context) {}

  void read(const Line& line);
  /// Whether the next line is a row if it fits a known layout.
  [[nodiscard]] bool expects_rows() const;
  /// Takes such rows, and returns how many. It may leave the last, which must be scanned again.
  std::size_t read_rows(const ScannedRows& scanned, const Layout& layout, std::uint64_t first_line);
  /// The histogram whose buckets come next, if any.
  [[nodiscard]] HistogramEntry* open_histogram() { return std::get_if<HistogramEntry>(&state_); }

  /// `unfinished` is the start of a line whose end has not come. Returns false if the silence fell
  /// inside an entry, where it ends nothing.
  bool pause(std::string_view unfinished);
  /// Gives up waiting, and writes the held line as the row or the skipped line that it looks like.
  void release(HeldLineRules::Next next = HeldLineRules::Next::kOther);
  /// No more lines of this table will come.
  void finish();
  /// Forgets an entry that is half read.
  void abandon();

  /// The line just above the next one, if it is still held.
  [[nodiscard]] const HeldLine* line_above() const;
  /// Hands that line over, to be the title of another tracer's entry.
  HeldLine take_title();

  [[nodiscard]] bool is_inside_entry() const {
    return is_in<StackEntry>() || is_in<HistogramEntry>();
  }
  [[nodiscard]] bool is_inside_bars() const {
    return is_in<HistogramEntry>() || is_in<BadHistogram>() || is_in<BarRows>();
  }
  [[nodiscard]] bool is_holding() const { return is_in<Holding>(); }
  void persist(auto& archive) { archive(rules_, state_, last_row_width_); }

 private:
  using Between = std::monostate;
  struct Holding {  // NOLINT(bugprone-exception-escape): moving a variant does not throw
    void persist(auto& archive) { archive(held, histogram_above); }

    HeldLine held;
    std::optional<HistogramOwner> histogram_above;
  };
  /// A histogram has ended, and printa(@a, @b) may print another, or a value, under the same key.
  struct AfterHistogram {
    void persist(auto& archive) { archive(owner); }

    HistogramOwner owner;
  };
  /// The rest of a histogram that cannot be read. Percentiles of a part would be wrong.
  struct BadHistogram {
    void persist(auto& archive) { archive(owner, is_cpu_part); }

    HistogramOwner owner;
    bool is_cpu_part = false;  // it can be read, but repeats the one above
  };
  /// Rows with bars, under the agghist or the aggpack option.
  struct BarRows {
    void persist(auto& archive) { archive(header, histogram_above); }

    dtrace::Header header;
    std::optional<HistogramOwner> histogram_above;
  };

  template <typename State>
  [[nodiscard]] bool is_in() const {
    return std::holds_alternative<State>(state_);
  }
  HeldLine* held();
  [[nodiscard]] Hints hints() const;
  std::optional<HistogramOwner> take_histogram_above();

  bool read_in_histogram(const Line& line);
  bool read_in_stack(const Line& line);
  void read_bar_line(const Line& line);
  bool read_empty_stack(const Line& line);
  bool read_bare_stack(const Line& line);
  void read_blank(const Line& line);
  void read_bar_header(const Line& line, dtrace::Header header);
  void begin_histogram(const Line& line, HistogramOwner owner);
  void begin_stack(const Line& line);
  void read_other(const Line& line, LineKind& kind);
  void read_time(const Line& line, const line_kind::Time& time);
  void read_probe(const Line& line, line_kind::Probe& probe);
  void hold(const Line& line, const RowOrSkip& reading);
  void hold_scanned(const ScannedRows& scanned, std::size_t row, const Layout& layout,
                    std::uint64_t first_line);
  void report_time(const std::optional<TimeLine>& time);

  ReadContext& context_;
  HeldLineRules rules_;
  // Saved states store the index, so the order must not change.
  std::variant<Between, Holding, StackEntry, HistogramEntry, AfterHistogram, BadHistogram, BarRows>
      state_;
  std::size_t last_row_width_ = 0;
};

}  // namespace fifomux
