#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "parse/recognise/classify.hpp"
#include "parse/tracers/held_line.hpp"
#include "parse/tracers/stack_key.hpp"

namespace fifomux::dtrace {

// DTrace's entries of several lines. No line of their own opens them, so the Assembler does, once
// it knows what the line above was.

/// Each of these two begins the entry of a histogram.
HistogramOwner begin_with_key(KeyBuilder key, bool owns_blank, ReadContext& context);
HistogramOwner begin_with_title(const HeldLine& title, ReadContext& context);

/// Writes a lone value under a histogram as the next of its key's values. Unless --columns lists
/// it, it is skipped: it could as well be that of a keyless aggregation in the dump at exit.
void add_value(const HistogramOwner& owner, const Line& line, ReadContext& context);

/// The buckets under this `header`.
std::unique_ptr<OpenEntry> open_histogram(const Line& header, HistogramOwner owner,
                                          ReadContext& context);
/// Those of one CPU's part of the histogram above, under the aggpercpu option.
std::unique_ptr<OpenEntry> open_cpu_part(ReadContext& context);
/// Rows with bars, under the agghist or the aggpack option.
std::unique_ptr<OpenEntry> open_bar_rows(Header header, ReadContext& context);
/// A key that is spread over several lines, because a stack or a hex dump is part of it. `keys`
/// stood above its first line. With none, the blank line above is the entry's own.
std::unique_ptr<OpenEntry> open_stack(StackKey keys, bool owns_blank, std::uint64_t first_line,
                                      ReadContext& context);

inline constexpr std::string_view kCpuPart = "one CPU's part of the row above, under aggpercpu";

}  // namespace fifomux::dtrace
