#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "os/log.hpp"
#include "pipeline/output.hpp"

namespace fifomux {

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
