#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "run/script/additions.hpp"
#include "run/tracer_command.hpp"
#include "run/workspace.hpp"

namespace fifomux::run {

/// Says why a script has to run as it is.
struct NotUnderstood : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws SettingError.
std::string read_script(const std::string& path);

/// All the text that a tracer's command gives it to compile, as its compiler will see it.
class Program {
 public:
  /// Throws NotUnderstood, or SettingError if a file cannot be read. The arguments must outlive it.
  Program(const TracerCommand& command, Workspace& workspace);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// The command that runs it with these additions, from copies in the workspace.
  [[nodiscard]] TracerCommand command_with(const Script& script, Additions& additions) const;

 private:
  /// One file, or one program on the command line.
  struct Part {
    std::string name;  // as messages call it
    Extent extent;
    std::vector<std::pair<Extent, std::string>>
        imports;  // each literal, and the path that it means
  };

  void add(const std::string& name, const std::string& text, const std::string& directory);
  [[nodiscard]] std::string preprocessed(const std::string& path) const;

  const TracerCommand& command_;
  Workspace& workspace_;
  std::string text_;
  std::vector<Part> parts_;  // the imported ones, each before its importer; and then the command's
  std::vector<std::string> imported_;
};

}  // namespace fifomux::run
