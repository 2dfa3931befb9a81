#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "aggregate/settings.hpp"
#include "metric/point.hpp"
#include "parse/settings.hpp"

namespace fifomux {

enum class InputKind : std::uint8_t {
  kFifo,
  kPipe,  // ends, but is written as time goes by
  kFile,
  kFollowed,  // a file that is read as it grows
};

struct PipelineSettings {
  Origin origin;
  ParseSettings parse;
  WindowSettings window;
  Bytes memory = kGiB;
  Duration stale_after{};    // zero for never
  bool explain = false;      // to the log
  std::string matched_name;  // by which its rules were chosen
  /// The names of the network sinks, or if there is none, of all the sinks.
  std::vector<std::string> receivers;
  bool has_local_sink = false;  // one that does not send over the network

  bool operator==(const PipelineSettings&) const = default;
};

}  // namespace fifomux
