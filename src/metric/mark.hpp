#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/units.hpp"

/// The lines that fifomux-run puts among a tracer's. fifomux-run(1) gives their form.
namespace fifomux::mark {

/// No key and no file name can hold a NUL, so none can forge this.
inline constexpr std::string_view kOpening{"\0fifomux/", 9};
inline constexpr std::size_t kLongest = 1024;

/// When the lines that follow were printed.
struct Time {
  WallTime at;
  std::int64_t run = 0;   // grows with each start of a tracer
  std::int64_t tick = 0;  // and this by one with each tick
};

struct Start {
  std::int64_t pid = 0;
  std::string without_first_report;  // the known tool, if its flags leave out the report since boot
};

struct End {
  enum class Cause : std::uint8_t { kItself, kStop, kRenewal, kMaxValue = kRenewal };

  [[nodiscard]] bool is_failure() const {
    return cause == Cause::kItself && (status != 0 || signal != 0);
  }
  /// Such as "exited with status 3".
  [[nodiscard]] std::string text() const;
  void persist(auto& archive) { archive(status, signal, cause); }

  std::int64_t status = 0;
  std::int64_t signal = 0;  // that killed it, or 0
  Cause cause = Cause::kItself;
  bool is_torn = false;  // its last line had no newline, and is left out
};

/// Whole ticks are missing here.
struct Lost {
  std::int64_t ticks = 0;
  std::int64_t lines = 0;
};

/// What the values of an aggregation mean.
struct Meaning {
  enum class Kind : std::uint8_t { kSum, kMean, kMin, kMax, kLevel, kMaxValue = kLevel };

  bool operator==(const Meaning&) const = default;
  void persist(auto& archive) { archive(kind, is_running); }

  Kind kind = Kind::kSum;
  bool is_running = false;  // they are totals since the Start
};

/// Declares what is printed from here to the next mark of its kind, Text, Data or Tick.
struct Aggregation {
  enum class Printer : std::uint8_t {
    kRunner,
    kScript,
    kCopy,  // the runner, of what the script has just printed in a form of its own
    kLast,  // the runner, of what the script would have printed next if it had not ended
    kMaxValue = kLast,
  };
  enum class Form : std::uint8_t {
    kPlain,
    kCountAndTotal,  // of a mean
    kSums,           // of the values of the histograms that are declared next
    kMaxValue = kSums,
  };

  void persist(auto& archive) {
    archive(name, meaning, names_itself);
    if (!archive.is_of_release_2()) archive(keys, printer, form, is_alone, is_trimmed, divisor);
  }

  std::string name;
  Meaning meaning;
  bool names_itself = false;                     // in each entry, as a bpftrace map does
  std::optional<std::vector<std::string>> keys;  // their names, or ""
  Printer printer = Printer::kRunner;
  Form form = Form::kPlain;
  bool is_alone = false;       // so it needs no name
  bool is_trimmed = false;     // the keys that are not printed begin again at zero
  std::int64_t divisor = 1;    // of a mean
  std::int64_t most_keys = 0;  // that the tracer has room for; 0 for no limit
  std::string unit;            // if the script shows it
};

/// The script's own text follows, which is no data unless the user's rules describe it.
struct Text {
  std::vector<Meaning> values;  // if it is a printing of aggregations
  std::int64_t keys = 0;        // of those
};

/// Ends a Text or an Aggregation.
struct Data {};

/// Ends the aggregations of one tick.
struct Tick {};

/// The Start or the tick that follows has been sent before, or was lost. It only tells from where
/// the running totals go on, or under which header the rows stand.
struct Baseline {};

/// A line of the tracer that is no data, whatever it looks like.
struct Message {
  std::string text;
};

/// A type of mark from a later release, which is safe to pass over.
struct Unknown {};

using Mark =
    std::variant<Time, Start, End, Lost, Aggregation, Text, Data, Tick, Baseline, Message, Unknown>;

/// Its type and the words after that.
std::string words_of(const Mark& mark);
/// Nothing if they are damaged.
std::optional<Mark> read_words(std::string_view words);

/// With its newline.
std::string line_of(const Mark& mark);
/// `line` begins with kOpening, and has no newline. Nothing if it is damaged, or of another
/// version.
std::optional<Mark> read(std::string_view line);

}  // namespace fifomux::mark
