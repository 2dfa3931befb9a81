#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "metric/mark.hpp"
#include "metric/warning.hpp"
#include "parse/lines/report.hpp"
#include "pipeline/output.hpp"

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
  /// Skips are logged after their block, when it is known whether the input yields anything at all.
  void report_skips(bool has_rows, std::string_view unfinished_line);
  /// Logs the totals that the limited rate has held back.
  void report_totals(bool has_rows);

  /// Says `how` once, for each of an input's first few tables.
  void table_read(std::string_view tool, std::string_view how);
  void left_out_since_boot(std::uint64_t values) { problems().since_boot += values; }

  struct LastSkip {
    std::string line;
    Skip why;
  };
  /// Only those that are not zero.
  [[nodiscard]] std::vector<ReasonCount> skips() const { return seen().skips.counts(); }
  [[nodiscard]] std::vector<ReasonCount> warnings() const { return seen().warnings.counts(); }
  [[nodiscard]] std::optional<LastSkip> last_skip() const { return seen().last_skip; }
  [[nodiscard]] std::uint64_t tracer_drops() const { return seen().drops.total(); }
  [[nodiscard]] std::uint64_t tracer_errors() const { return seen().errors.total(); }
  [[nodiscard]] std::uint64_t discarded_bytes() const { return seen().discards.total(); }
  [[nodiscard]] std::uint64_t lost_ticks() const { return seen().lost_ticks.total(); }
  [[nodiscard]] std::uint64_t values_since_boot() const { return seen().since_boot; }
  /// That which described its last table, if any did.
  [[nodiscard]] const std::string& tool() const { return tool_; }
  [[nodiscard]] bool yields_no_rows() const { return yields_no_rows_; }

 private:
  /// The skipped line that is to be quoted next.
  struct Example {
    std::size_t likeness = 0;  // to a row
    std::string text;
  };

  /// Allocated on demand: most inputs never have any, and there may be ten thousand inputs.
  struct Problems {
    Tallies<Skip> skips;
    std::map<Skip, Example> examples;
    std::set<Skip> skips_due;
    std::optional<LastSkip> last_skip;
    Tallies<Warning> warnings;
    Tally drops;
    Tally errors;
    Tally complaints;  // those of the errors that may keep it from tracing
    Tally discards;
    Tally lost_ticks;
    std::uint64_t lost_lines = 0;
    std::uint64_t since_boot = 0;
  };

  Problems& problems();
  [[nodiscard]] const Problems& seen() const;
  void log_lost_ticks() const;

  InputLog log_;
  std::unique_ptr<Problems> problems_;
  std::string tool_;
  std::vector<std::uint64_t> tables_said_;
  bool yields_no_rows_ = false;
  unsigned advised_ = 0;  // a bit for each Advice
};

/// How fast a count has grown over the last five to ten seconds.
class RateMeter {
 public:
  explicit RateMeter(Instant now) : older_{now}, newer_{now} {}

  /// Call before the count grows.
  void observe(std::uint64_t count, Instant now) {
    if (now - newer_.time >= kSpan) older_ = std::exchange(newer_, {now, count});
  }

  [[nodiscard]] double per_second(std::uint64_t count, Instant now) const {
    const Reading& since = now - newer_.time >= kSpan ? newer_ : older_;
    const std::chrono::duration<double> elapsed = now - since.time;
    return static_cast<double>(count - since.count) / std::max(elapsed.count(), 1.0);
  }

 private:
  static constexpr std::chrono::seconds kSpan{5};

  struct Reading {
    Instant time;
    std::uint64_t count = 0;
  };

  Reading older_;
  Reading newer_;
};

}  // namespace fifomux
