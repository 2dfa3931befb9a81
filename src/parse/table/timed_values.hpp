#pragma once

#include <cstdint>
#include <optional>

#include "parse/tracers/tracer.hpp"

namespace fifomux::table {

/// Reads lines that need no header, as each number has its name beside it:
///
///     10:00:01 forks/sec: 7
///     2031 Mar  4 09:15:02, load average: 0.50, 0.40, 0.30
///
/// The second form is also the summary that top-style tools print above each table, and then it is
/// passed over. What follows the first such line shows which it is.
class TimedValues {
 public:
  explicit TimedValues(ReadContext& context) : context_(context) {}

  /// Whether read() would take a line that begins with `time`.
  [[nodiscard]] bool takes(const TimeLine& time) const;
  void read(const Line& line, const TimeLine& time);

  [[nodiscard]] bool is_waiting() const { return waiting_.has_value(); }
  /// Another kind of line has come, so the waiting one was the summary of a table.
  void take_for_summary();
  /// A silence or another line of its kind has come, so the waiting one held values.
  void take_for_values();
  void restart() { commas_mean_ = Meaning::kUnknown; }

  void persist(auto& archive) { archive(commas_mean_, waiting_); }

 private:
  enum class Meaning : std::uint8_t { kUnknown, kValues, kSummary, kMaxValue = kSummary };

  void write(const Line& line, const TimeLine& time);

  ReadContext& context_;
  Meaning commas_mean_ = Meaning::kUnknown;
  std::optional<KeptLine> waiting_;
};

}  // namespace fifomux::table
