#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/words.hpp"
#include "metric/point.hpp"
#include "os/log.hpp"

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
  /// The descriptions that --explain ends with, in whole lines.
  virtual void described(std::string_view yaml) = 0;
};

/// Logs messages about one input, each after its path.
class InputLog {
 public:
  /// Both must outlive it.
  InputLog(const std::string& path, PipelineOutput& output) : path_(path), output_(output) {}

  template <typename... Args>
  void write(log::Level level, fmt::format_string<Args...> format, Args&&... args) const {
    output_.log(level, path_ + ": " + fmt::format(format, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void warning(fmt::format_string<Args...> format, Args&&... args) const {
    write(log::Level::kWarning, format, std::forward<Args>(args)...);
  }
  template <typename... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const {
    write(log::Level::kInfo, format, std::forward<Args>(args)...);
  }

 private:
  const std::string& path_;
  PipelineOutput& output_;
};

}  // namespace fifomux
