#pragma once

#include "parse/tracers/tracer.hpp"

namespace fifomux {

/// Reads a line just as dtrace2wf.rb does: a row is ^\s+\d+\s+\d+$, and all else ends a block.
void read_dtrace2wf_line(const Line& line, ReadContext& context);

}  // namespace fifomux
