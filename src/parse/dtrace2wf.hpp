#pragma once

#include "parse/block_framer.hpp"

namespace fifomux {

/// Reads a line just as dtrace2wf.rb does: a row is ^\s+\d+\s+\d+$, and all else ends a block.
void read_dtrace2wf_line(const Line& line, BlockFramer& framer, ParseReport& report);

}  // namespace fifomux
