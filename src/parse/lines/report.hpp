#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/tally.hpp"
#include "base/words.hpp"
#include "metric/histogram.hpp"
#include "metric/key.hpp"
#include "parse/cells/time_line.hpp"
#include "parse/lines/diagnostic.hpp"

namespace fifomux {

/// Why a line gave no point.
enum class Skip : std::uint8_t {
  kNoValue,
  kAmbiguous,
  kColumns,
  kTooLong,
  kUnfinished,
  kStray,
  kTraceData,
  kNotScriptRow,
  kAggpack,
  kJsonDocument,
  kJsonLibrary,
  kHeader,
  kIdentifier,
  kTimeSeries,
  kHexJson,
  kBadJson,
  kBadMark,
  kRefused,
  kMaxValue = kRefused,
};

Reason reason_for(Skip skip);

/// Something that the settings would do better. Each is said once.
enum class Advice : std::uint8_t {
  kSections,
  kKeyCount,
  kJoinedValue,
  kUnreadColumn,
  kSummedLevel,
  kBuffering,
  kWrongClock,
  kOnlyMessages,
  kOnlySinceBoot,
  kRefusal,
  kUnfitDescription,
  kShortHistory,
};

/// Takes all that a parser has to tell, other than rows.
class ParseReport {
 public:
  virtual ~ParseReport() = default;

  virtual void skipped(const Line& line, Skip why) = 0;
  virtual void tracer_said(const Line& line, const Diagnostic& diagnostic) = 0;
  virtual void time_printed(const TimeLine& time) = 0;
  /// Whether a bare number could be this time.
  [[nodiscard]] virtual bool may_be_time(Timestamp time) const = 0;
  virtual void advise(Advice advice, std::string_view text) = 0;
  /// A new table is read as `how` says, by the description of the `tool` if that is not empty.
  virtual void table_read(std::string_view tool, std::string_view how) = 0;
  /// What the values that follow are in; empty if that is not known.
  virtual void unit_printed(std::string_view unit) = 0;
  virtual void left_out_since_boot(std::uint64_t values) = 0;

  /// Explaining is slow, so it is asked for.
  [[nodiscard]] bool explaining() const { return explaining_; }
  void set_explaining(bool on) { explaining_ = on; }

  /// Says what a line was taken for. A line numbered 0 stands for no line.
  void explain(const Line& line, std::string_view meaning) {
    if (explaining_) explained(line, meaning);
  }

 private:
  virtual void explained(const Line& line, std::string_view meaning) = 0;

  bool explaining_ = false;
};

/// For explanations: ` key "a" key "b"`.
std::string describe_key(Key key);
std::string describe_bucket(const Bucket& bucket);

}  // namespace fifomux
