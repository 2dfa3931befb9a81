#pragma once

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
  std::vector<std::string>
      receivers;                // the names of the network sinks, or if there is none, of all
  bool has_local_sink = false;  // one that does not send over the network

  bool operator==(const PipelineSettings&) const = default;
};

}  // namespace fifomux
