#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/settings.hpp"
#include "yaml/value.hpp"

namespace fifomux {

/// What sets fifomux and dtrace2wf apart.
struct Program {
  std::string_view name;
  std::string_view synopsis;
  std::string_view examples;
  /// Keys and values that replace the table's defaults.
  std::vector<std::pair<std::string_view, std::string_view>> defaults;
};

/// The arguments, kept so that a reload can lay them over the file again.
class CommandLine {
 public:
  /// Throws SettingError.
  CommandLine(Program program, const std::vector<std::string>& arguments);

  [[nodiscard]] bool wants_help() const { return wants_help_; }
  [[nodiscard]] bool wants_version() const { return wants_version_; }
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }
  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] std::string help() const;

  /// Reads the file, if there is one. Throws SettingError.
  [[nodiscard]] Config load() const;
  /// The same, with `text` for the file.
  [[nodiscard]] Config load_text(const std::string& text) const;

 private:
  [[nodiscard]] std::string_view default_of(const Option& option) const;
  [[nodiscard]] Config defaults() const;
  void finish(Config& config) const;

  Program program_;
  std::string file_;
  std::vector<std::pair<const Option*, Value>> flags_;
  std::vector<std::string> paths_;
  bool wants_help_ = false;
  bool wants_version_ = false;
};

}  // namespace fifomux
