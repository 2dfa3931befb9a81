#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fifomux::run {

/// A command line of dtrace or bpftrace, taken apart as far as is needed to add to its program.
struct TracerCommand {
  enum class Tool : std::uint8_t { kDtrace, kBpftrace };
  /// Where a program is given.
  struct Source {
    std::size_t word;
    std::size_t offset;  // in that word, past an option that is joined to it
    bool is_file;
    bool is_operand = false;
  };

  /// Sees through a script's #! line, and through wrappers such as env and sudo. Returns nothing
  /// for any other command.
  static std::optional<TracerCommand> of(std::vector<std::string> command);
  /// All its programs, one after another. Throws SettingError.
  [[nodiscard]] std::string program() const;

  Tool tool;
  std::vector<std::string> words;
  std::size_t first_argument;
  std::vector<Source> sources;
  bool has_operands = false;  // for its program
  bool has_own_output = false;
};

}  // namespace fifomux::run
