#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/script/script.hpp"

namespace fifomux::run {

using Words = std::vector<std::string>;

inline std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}
std::optional<Language> language_of_tracer(std::string_view path);

/// A command, with the place in it of the program that it runs in the end.
struct Command {
  /// Looks for a program that `is_wanted`, behind a script's #! line and the likes of env and sudo.
  static std::optional<Command> find(Words words, bool (*is_wanted)(std::string_view path));

  Words words;  // with that #! line spelt out
  std::size_t first_argument;
};

/// A command line of dtrace or bpftrace, taken apart as far as is needed to change its programs.
struct TracerCommand : Command {
  /// Where a program is given.
  struct Source {
    [[nodiscard]] bool is_file() const { return option == 's' || option == '\0'; }

    std::string given;       // the program, or its path
    char option = '\0';      // none for an operand
    std::size_t word = 0;    // that has the option's letter, or is the operand
    std::size_t offset = 0;  // of the letter
  };

  static std::optional<TracerCommand> of(Words words);

  /// Has it read these files in place of its programs.
  void replace_sources(const Words& paths);
  void add_options(const Words& options);

  Language language;
  std::vector<Source> sources;
  std::string letters;  // of its short options
  bool has_own_output = false;
  bool is_json = false;
};

}  // namespace fifomux::run
