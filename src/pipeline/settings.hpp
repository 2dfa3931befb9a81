#pragma once

#include "aggregate/settings.hpp"
#include "metric/point.hpp"
#include "parse/settings.hpp"

namespace fifomux {

struct PipelineSettings {
  Origin origin;
  ParseSettings parse;
  WindowSettings window;
  Duration settle{};
  bool explain = false;  // to the log
  /// Some receiver keeps only one point for each series and second.
  bool points_overwrite = false;

  bool operator==(const PipelineSettings&) const = default;
};

}  // namespace fifomux
