#pragma once

#include <string_view>

/// What is added to a script prints *cues*, which become marks. A cue is a NUL, which no key can
/// hold, then a secret token, a blank, and the words of a mark or one of the words below. It ends
/// its line, and whatever stands before it belongs to the next. In JSON, which keeps keys apart
/// by itself, an @ stands for the NUL: after escaping one, bpftrace 0.27 prints counts in
/// hexadecimal.
///
/// The token alone, anywhere in a line, says that the line is the script's own text. That is for
/// bpftrace, where the lines of other CPUs can come between a cue and the next.
namespace fifomux::run::cue {

/// The rest is printed only because the tracer ends.
inline constexpr std::string_view kExit = "exit";
/// A wrapper starts a tracer whose script has been read.
inline constexpr std::string_view kRead = "read";
/// The same, and it will print cues.
inline constexpr std::string_view kAddedTo = "added";
/// The rest of the line is for the log.
inline constexpr std::string_view kNote = "note ";

}  // namespace fifomux::run::cue
