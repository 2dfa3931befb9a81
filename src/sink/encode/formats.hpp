#pragma once

#include <cstdint>
#include <memory>

#include "sink/encode/line_format.hpp"

namespace fifomux {

enum class GraphiteTags : std::uint8_t { kAsSegments, kAsTags };

std::unique_ptr<LineFormat> wavefront_format();
std::unique_ptr<LineFormat> graphite_format(GraphiteTags tags);
std::unique_ptr<LineFormat> json_format();
std::unique_ptr<LineFormat> folded_format();

}  // namespace fifomux
