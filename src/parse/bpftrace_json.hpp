#pragma once

#include <string>
#include <string_view>

#include "parse/bpftrace.hpp"

namespace fifomux {

bool is_bpftrace_json(std::string_view line);
/// The start of the one document that FreeBSD's dtrace writes under --libxo.
bool opens_dtrace_json(std::string_view text);

/// Reads one line of `bpftrace -f json`, which is one whole map or one message. What the script
/// printed with printf() or time() is appended to `printed`, to be read as text.
void read_bpftrace_json(const Line& line, MapWriter& maps, BlockFramer& framer, ParseReport& report,
                        std::string& printed);

}  // namespace fifomux
