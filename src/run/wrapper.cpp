#include "run/wrapper.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <utility>

#include "base/words.hpp"
#include "os/child.hpp"
#include "run/program.hpp"

namespace fifomux::run {
namespace {

constexpr const char* kVariable = "FIFOMUX_STAND_IN";

bool is_shell(std::string_view path) {
  return is_any_of(base_name(path), {"sh", "bash", "dash", "ksh", "ksh93", "mksh", "zsh"});
}

std::string text_of(FileId id) { return fmt::format("{}:{}", id.device, id.inode); }

bool is_path_char(char c) { return is_identifier_char(c) || c == '/' || c == '.' || c == '-'; }

std::string stand_in_for(const std::string& tracer, const Settings& settings, FileId output,
                         const Workspace& workspace) {
  return fmt::format(
      "#!/bin/sh\n{}={} exec {}{}{}{} - {} \"$@\"\n", kVariable,
      shell_word(
          fmt::format("{} {} {}", workspace.token(), text_of(output), workspace.directory())),
      shell_word(std::filesystem::absolute(find_program(settings.own_name).value_or("fifomux-run"))
                     .string()),
      settings.every != Duration::zero() ? fmt::format(" --every {}ms", settings.every.count())
                                         : "",
      settings.clears ? " --clear" : "", settings.sums ? " --sums" : "", shell_word(tracer));
}

}  // namespace

std::optional<Wrapper> Wrapper::of(const Words& words) {
  auto shell = Command::find(words, is_shell);
  if (!shell) return std::nullopt;
  Wrapper found{std::move(*shell), 0, {}, true};
  const Words& all = found.shell.words;
  std::size_t& at = found.script_word = found.shell.first_argument;
  for (; at < all.size() && all[at].starts_with('-'); at += all[at].ends_with('o') ? 2 : 1) {
    found.is_file &= all[at].starts_with("--") || !contains(all[at], "c");
  }
  std::error_code ignored;
  if (at >= all.size() || (found.is_file && !std::filesystem::is_regular_file(all[at], ignored))) {
    return std::nullopt;
  }
  found.text = found.is_file ? read_script(all[at]) : all[at];
  for (std::string_view rest = found.text; !rest.empty();) {
    const std::string_view line = trim(take_until(rest, '\n'));
    if (!line.starts_with('#') && (contains(line, "dtrace") || contains(line, "bpftrace"))) {
      return found;
    }
  }
  return std::nullopt;
}

Words Wrapper::command_with_stand_ins(const Settings& settings, FileId output,
                                      Workspace& workspace) const {
  const auto stand_in = [&](const std::string& tracer) {
    return workspace.write(base_name(tracer), stand_in_for(tracer, settings, output, workspace));
  };
  std::string directories;
  for (const std::string tracer : {"dtrace", "bpftrace"}) {
    if (contains(text, tracer) && (find_program(tracer) || find_program("/usr/sbin/" + tracer))) {
      directories += directory_of(stand_in(tracer)) + ':';
    }
  }
  std::string script;
  for (std::string_view rest = text; !rest.empty();) {
    if (!is_path_char(rest[0]) || rest[0] == '-') {
      script += rest[0];
      rest.remove_prefix(1);
    } else {
      // Not a variable, nor the end of a path such as ${ROOT}/usr/sbin/dtrace.
      const bool is_whole =
          !script.ends_with('$') && !script.ends_with('}') && !script.ends_with(')');
      const std::string word(take_while(rest, is_path_char));
      const bool is_tracer =
          is_whole && word.starts_with('/') && language_of_tracer(word) && find_program(word);
      const std::string_view before = trim_right(script);
      const bool begins_command = before.empty() || before.ends_with('\n') ||
                                  before.ends_with(';') || before.ends_with("export");
      if (word == "PATH" && begins_command && take(rest, "=")) {
        script += "PATH=" + directories;
      } else if (word == "BASH_SOURCE" && (take(rest, "[0]") || !rest.starts_with('['))) {
        script += '0';  // the copy has no file, as far as the shell knows
      } else {
        script += is_tracer ? stand_in(word) : word;
      }
    }
  }

  Words words = shell.words;
  const auto place = words.begin() + static_cast<std::ptrdiff_t>(script_word);
  if (!is_file) {
    *place = script;
  } else if (script != text && !contains(script, "BASH_SOURCE[")) {
    // This way $0 stays what it was, and the script does not find itself sourced.
    const bool ends_options = place[-1] == "-" || place[-1] == "--";
    const std::string command =
        fmt::format(R"sh(eval "$(cat {})")sh", shell_word(workspace.write(*place, script)));
    words.insert(words.insert(place, command) - (ends_options ? 1 : 0), "-c");
  }
  const char* path = std::getenv("PATH");
  words.insert(words.begin(), {"env", fmt::format("PATH={}{}", directories,
                                                  path != nullptr ? path : "/bin:/usr/bin")});
  return words;
}

std::optional<StandIn> StandIn::take_from_environment() {
  const char* value = std::getenv(kVariable);
  if (value == nullptr) return std::nullopt;
  std::string_view rest = value;
  StandIn found{std::string(take_until(rest, ' '))};
  struct stat output {};
  found.has_our_output =
      ::fstat(STDOUT_FILENO, &output) == 0 && take_until(rest, ' ') == text_of(FileId::of(output));
  found.directory = rest;
  ::unsetenv(kVariable);

  std::string kept;
  const char* path = std::getenv("PATH");
  for (rest = path != nullptr ? path : ""; !rest.empty();) {
    const std::string_view each = take_until(rest, ':');
    if (!contains(each, base_name(found.directory))) {
      kept += fmt::format("{}{}", kept.empty() ? "" : ":", each);
    }
  }
  if (path != nullptr) ::setenv("PATH", kept.c_str(), 1);
  return found;
}

}  // namespace fifomux::run
