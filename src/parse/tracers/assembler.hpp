#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "parse/recognise/classify.hpp"
#include "parse/tracers/held_line.hpp"
#include "parse/tracers/stack_key.hpp"

namespace fifomux {

/// Reads the lines that no tracer and no header has claimed. Each may be the title or the keys of a
/// histogram or a stack, whatever else it looks like, so it is held until the next line tells.
class Assembler final : public RowJudge {
 public:
  explicit Assembler(ReadContext& context) : context_(context), rules_(context) {}

  void read(const Line& line);
  /// Whether the next line is a row if it fits a known layout.
  [[nodiscard]] bool expects_rows() const;
  /// Takes such rows, and returns how many. It may leave the last, which must be scanned again.
  std::size_t read_rows(const ScannedRows& scanned, const Layout& layout, std::uint64_t first_line);
  [[nodiscard]] bool is_row(std::string_view line, const Fields& fields,
                            const Layout& layout) const override;

  /// `unfinished` is the start of a line whose end has not come. Returns false if the silence fell
  /// inside an entry, where it ends nothing.
  bool pause(std::string_view unfinished);
  /// Gives up waiting, and writes the held line as the row or the skipped line that it looks like.
  void release(HeldLineRules::Next next = HeldLineRules::Next::kOther);
  /// No more lines of this table, or of the open entry, will come.
  void finish();

  /// The line just above the next one, if it is still held.
  [[nodiscard]] const HeldLine* line_above() const;
  /// Hands that line over, to be the title of another tracer's entry.
  HeldLine take_title();

  [[nodiscard]] bool is_holding() const { return holding_.has_value(); }

  void persist(auto& archive) { archive(rules_, holding_, last_row_width_); }

 private:
  friend Release2;

  struct Holding {  // NOLINT(bugprone-exception-escape): moving a variant does not throw
    void persist(auto& archive) { archive(held, histogram_above); }

    HeldLine held;
    std::optional<HistogramOwner> histogram_above;
  };
  [[nodiscard]] Hints hints() const;
  bool read_in_entry(const Line& line);
  bool read_empty_stack(const Line& line);
  bool read_bare_stack(const Line& line);
  void read_blank(const Line& line, std::optional<HistogramOwner> above);
  void read_bar_header(const Line& line, dtrace::Header header,
                       std::optional<HistogramOwner> above);
  void open_stack(StackKey keys, bool owns_blank, std::uint64_t first_line);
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
  std::optional<Holding> holding_;
  std::size_t last_row_width_ = 0;
};

}  // namespace fifomux
