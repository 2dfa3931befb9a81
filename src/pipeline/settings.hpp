#pragma once

#include "aggregate/settings.hpp"
#include "metric/point.hpp"
#include "parse/settings.hpp"

namespace fifomux {

struct PipelineSettings {
  Origin origin;
  ParseSettings parse;
  WindowSettings window;
  bool explain = false;         // to the log
  std::string receivers;        // the names of the sinks
  bool has_local_sink = false;  // one that does not send over the network

  bool operator==(const PipelineSettings&) const = default;
};

}  // namespace fifomux
