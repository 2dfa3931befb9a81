#pragma once

#include <memory>
#include <string_view>

#include "metric/point.hpp"
#include "os/log.hpp"
#include "parse/text.hpp"

namespace fifomux {

/// Takes everything that comes out of a pipeline.
class PipelineOutput {
 public:
  virtual ~PipelineOutput() = default;

  virtual void send(std::shared_ptr<const ClosedWindow> window, Audience audience) = 0;
  virtual void log(log::Level level, std::string_view message) = 0;
  /// What a line was taken for, while that is asked for. A line numbered 0 stands for no line.
  virtual void explained(const Line& line, std::string_view meaning) = 0;
  /// The sums or histograms of one block, while those are asked for.
  virtual void previewed(const ClosedWindow& block) = 0;
};

}  // namespace fifomux
