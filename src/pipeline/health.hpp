#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/window_receiver.hpp"
#include "metric/mark.hpp"
#include "os/log.hpp"
#include "parse/report.hpp"
#include "pipeline/input_log.hpp"

namespace fifomux {

/// Counts all that goes wrong with one input, and logs it at a limited rate.
class Health {
 public:
  explicit Health(InputLog input_log) : log_(input_log) {}

  /// Returns whether the log should quote this line, for which set_example() is then to be called.
  bool skipped(const Line& line, Skip why, Instant now);
  void set_example(const Line& line, Skip why, std::string_view reason);
  void tracer_said(const Line& line, const Diagnostic& diagnostic, Instant now);
  void warn(Warning warning, std::uint64_t count, Instant now);
  /// Bytes that were read and not parsed.
  void discarded(std::uint64_t bytes, std::string_view why, Instant now);
  void ticks_lost(const mark::Lost& lost, Instant now);
  void advise(Advice advice, std::string_view text);
  void table_named(std::string_view name);
  void unsuited(std::string_view text) const { log_.warning("{}", text); }
  /// A reload will apply only when the open window ends.
  void settings_wait();
  /// Predecessors have used the timestamps up to `lead` into the future.
  void times_used_up(Duration lead);
  // These two are about the state that a predecessor saved.
  void state_dropped(std::string_view fault);
  void settings_changed();

  /// Skips are logged after their block, when it is known whether the input yields anything at all.
  void report_skips(bool has_rows, std::string_view unfinished_line);
  /// Logs the totals that the limited rate has held back.
  void report_totals(bool has_rows);
  [[nodiscard]] bool has_skips_to_report() const { return problems_ && problems_->skips_due != 0; }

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
  [[nodiscard]] std::vector<Count> warnings() const;
  [[nodiscard]] std::optional<LastSkip> last_skip() const;
  [[nodiscard]] std::uint64_t tracer_drops() const {
    return problems_ ? problems_->drops.total() : 0;
  }
  [[nodiscard]] std::uint64_t tracer_errors() const {
    return problems_ ? problems_->errors.total() : 0;
  }
  [[nodiscard]] std::uint64_t discarded_bytes() const {
    return problems_ ? problems_->discards.total() : 0;
  }
  [[nodiscard]] std::uint64_t lost_ticks() const {
    return problems_ ? problems_->lost_ticks.total() : 0;
  }
  [[nodiscard]] bool yields_no_rows() const { return yields_no_rows_; }

 private:
  /// Allocated on demand: most inputs never have any, and there may be ten thousand inputs.
  struct Problems {
    std::array<log::Tally, kSkipReasons> skips;
    std::array<std::string, kSkipReasons> examples;
    unsigned skips_due = 0;                            // a bit for each reason
    std::array<std::size_t, kSkipReasons> likeness{};  // of each example to a row
    std::optional<LastSkip> last_skip;
    std::array<log::Tally, kWarningKinds> warnings;
    log::Tally drops;
    log::Tally errors;
    log::Tally complaints;  // those of the errors that may keep it from tracing
    log::Tally discards;
    log::Tally lost_ticks;
    std::uint64_t lost_lines = 0;
  };

  Problems& problems();
  void log_warning(Warning warning) const;
  void log_lost_ticks() const;

  InputLog log_;
  std::unique_ptr<Problems> problems_;
  bool yields_no_rows_ = false;
  unsigned advised_ = 0;  // a bit for each Advice
};

}  // namespace fifomux
