#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "parse/recognise/dtrace_lines.hpp"
#include "parse/recognise/infer_layout.hpp"

namespace fifomux {

/// What a line can be, taken by itself.
namespace line_kind {

struct Blank {};
struct Banner {};
/// The names of a table's columns, or the rule under them.
struct Header {
  std::optional<TimeLine> time;
};
/// The header over the buckets of a histogram, or over other rows with bars.
struct BarHeader {
  dtrace::Header of;
};
struct Title {
  const Section* section;
};
/// The first line of a stack or of a hex dump.
struct Frame {};
/// One CPU's part of the row above, under the aggpercpu option.
struct CpuPart {};
struct Time {
  /// What follows it.
  enum class Rest : std::uint8_t {
    kNothing,
    kSummary,  // of the table under it, if one comes
    kRow,      // keys and a value; the time could be one more key
  };

  TimeLine time;
  Rest rest;
};
/// A total or an average of the rows above it.
struct Footer {};
/// A row or, failing all else, why the line is none. Either may yet turn out to be a title.
struct Text {  // NOLINT(bugprone-exception-escape): moving a variant does not throw
  RowOrSkip row;
  std::optional<TimeLine> time;
};
/// The CPU, ID and name that DTrace prints for a probe that fired, and what the script printed just
/// after it.
struct Probe {
  struct Nothing {};
  struct Traced {};  // the output of trace()

  std::optional<TimeLine> time;
  std::string_view rest;
  std::variant<Nothing, Traced, Title, Header, Text> printed;
};
/// The same under -F.
struct Flow {};

}  // namespace line_kind

using LineKind =
    std::variant<line_kind::Blank, line_kind::Banner, line_kind::Header, line_kind::BarHeader,
                 line_kind::Title, line_kind::Frame, line_kind::CpuPart, line_kind::Time,
                 line_kind::Text, line_kind::Probe, line_kind::Flow, line_kind::Footer>;

/// What the earlier lines of an input have shown.
struct Hints {
  bool has_entries = false;
  /// Keys have stood by themselves, above histograms or stacks.
  bool has_key_lines = false;
  std::size_t last_row_width = 0;  // of a formatted row
};

/// A pure function. The result has views of `line` and of `settings`.
LineKind classify(std::string_view line, const Hints& hints, const ParseSettings& settings);

/// The section whose title the line is, if any.
const Section* find_section(std::string_view line, const ParseSettings& settings);

}  // namespace fifomux
