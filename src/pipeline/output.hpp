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
  /// What a line was taken for, under --explain or `fifomuxctl tap`. A line numbered 0 stands for
  /// no line.
  virtual void explained(const Line& line, std::string_view meaning) = 0;
  /// The sums or histograms of one block, while `fifomuxctl top` shows them.
  virtual void previewed(const ClosedWindow& block) = 0;
};

}  // namespace fifomux
