#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/context.hpp"
#include "os/log.hpp"
#include "os/loop.hpp"
#include "parse/report.hpp"

namespace fifomux {

/// Counts all that goes wrong with one input, and logs it at a limited rate.
class InputHealth {
 public:
  explicit InputHealth(std::string path) : path_(std::move(path)) {}

  void skipped(const Line& line, Skip why, Instant now);
  void tracer_said(const Line& line, const Diagnostic& diagnostic, Instant now);
  void note(Note note, std::uint64_t count, Instant now);
  /// Bytes that were read and not parsed.
  void discarded(std::uint64_t bytes, std::string_view why, Instant now);
  void blocks_need_names();

  /// Skips are logged after their block, when it is known whether the input yields anything at all.
  void report_skips(bool has_rows, std::string_view unfinished_line);
  /// Logs the totals that the limited rate has held back.
  void report_totals(bool has_rows);
  [[nodiscard]] bool has_skips_to_report() const { return troubles_ && troubles_->skips_due != 0; }

  struct Count {
    std::string_view reason;
    std::uint64_t count;
  };
  struct LastSkip {
    std::string line;
    Skip why;
  };
  /// Only those that are not zero.
  [[nodiscard]] std::vector<Count> skips() const;
  [[nodiscard]] std::vector<Count> notes() const;
  [[nodiscard]] std::optional<LastSkip> last_skip() const;
  [[nodiscard]] std::uint64_t tracer_drops() const {
    return troubles_ ? troubles_->drops.total() : 0;
  }
  [[nodiscard]] std::uint64_t tracer_errors() const {
    return troubles_ ? troubles_->errors.total() : 0;
  }
  [[nodiscard]] std::uint64_t discarded_bytes() const {
    return troubles_ ? troubles_->discards.total() : 0;
  }
  [[nodiscard]] bool is_barren() const { return barren_; }

 private:
  /// Most inputs never have any, and there may be ten thousand inputs.
  struct Troubles {
    std::array<log::Tally, kSkipReasons> skips;
    std::array<std::string, kSkipReasons> examples;
    unsigned skips_due = 0;  // a bit for each reason
    std::optional<LastSkip> last_skip;
    std::array<log::Tally, kNotes> notes;
    log::Tally drops;
    log::Tally errors;
    log::Tally discards;
  };

  Troubles& troubles();
  void log_note(Note note) const;

  std::string path_;
  std::unique_ptr<Troubles> troubles_;
  bool barren_ = false;
  bool named_sections_ = false;
};

}  // namespace fifomux
