#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "parse/cells/histogram_builder.hpp"
#include "parse/cells/layout.hpp"

// How DTrace spells things. What a line means beside its neighbours is the assembler's business.

namespace fifomux::dtrace {

/// The fields of a line in the widths that DTrace uses when a script gives no format.
struct DefaultWidths {
  Fields fields;
  /// None if some integer has outgrown its width, or one string holds several keys.
  std::optional<FixedWidths> spans;
  /// A 64-bit integer just before the value could be a key or another value.
  bool is_ambiguous = false;
  bool has_long_string = false;  // which has outgrown its span
};
/// Unless a line is known to be in those widths, a string that is empty or has a gap shows that it
/// is not, or holds several keys.
enum class Strings : bool { kInDoubt, kCertain };
/// Keys and then a value.
std::optional<DefaultWidths> split_row(std::string_view line, Strings strings = Strings::kInDoubt);
/// Keys with no value, as stand above a histogram or a stack.
std::optional<DefaultWidths> split_keys(std::string_view line, Strings strings = Strings::kInDoubt);
/// One string key, with its padding and no value.
bool is_lone_string(std::string_view line);
/// A value with no key.
bool is_lone_value(std::string_view line);
/// One CPU's part of the row above, under the aggpercpu option.
bool is_cpu_part(std::string_view line);
/// The title of such a part of a histogram.
bool is_cpu_title(std::string_view line);

/// What follows the CPU, ID and probe name that DTrace prints for each firing unless it is quiet.
std::optional<std::string_view> after_probe_name(std::string_view line);
/// The name in such a line. A timer, BEGIN and END have no function.
struct ProbeName {
  std::string_view function;
  std::string_view name;
};
ProbeName read_probe_name(std::string_view line);
/// The header over those lines.
bool is_probe_header(std::string_view line);
/// A probe line as -F prints it.
bool is_flow_line(std::string_view line);
/// Whether what follows a probe name is strings and integers, as trace() prints them.
bool is_traced(std::string_view text);

enum class Header : std::uint8_t { kHistogram, kAgghist, kAggpack, kMaxValue = kAggpack };
std::optional<Header> read_header(std::string_view line);
/// A line with a bar: a bucket, or a row under the agghist option.
struct BarRow {
  std::string_view label;
  Int128 count;
};
std::optional<BarRow> read_bar_row(std::string_view line);
std::optional<LabelledCount> read_bucket(std::string_view line);
/// Of a bucket in its usual widths. Its two values are its label and its count.
const Layout& bucket_layout();

/// A line of stack() or ustack() that can be recognised without the lines around it.
bool is_frame(std::string_view line);
/// One as the format %k prints it, which is also how %a prints a key.
bool is_bare_frame(std::string_view line);
/// The heading over a string key that DTrace does not take for text.
bool is_dump_heading(std::string_view line);
/// Appends the 16 bytes that a line of such a dump shows. Returns false if it is no such line.
bool read_dump_line(std::string_view line, std::string& bytes);

/// The start of the one endless JSON document that FreeBSD's dtrace writes under --libxo.
bool opens_json_document(std::string_view text);
/// The same, as `--libxo json,pretty` begins it.
bool opens_pretty_json_document(std::string_view line);

}  // namespace fifomux::dtrace
