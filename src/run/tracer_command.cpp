#include "run/tracer_command.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <string_view>

#include "base/units.hpp"
#include "os/child.hpp"

namespace fifomux::run {
namespace {

using Tool = TracerCommand::Tool;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::optional<Tool> tracer_named(std::string_view path) {
  if (base_name(path) == "dtrace") return Tool::kDtrace;
  return base_name(path) == "bpftrace" ? std::optional(Tool::kBpftrace) : std::nullopt;
}

bool is_wrapper(std::string_view path) {
  constexpr std::array<std::string_view, 7> kWrappers{"env",  "sudo",    "doas",  "pfexec",
                                                      "nice", "taskset", "stdbuf"};
  return std::ranges::count(kWrappers, base_name(path)) > 0;
}

/// The words of a script's #! line, and its path; or nothing, unless they name a tracer.
std::vector<std::string> interpreter_of(const std::string& name) {
  const auto path = find_program(name);
  std::array<char, 256> line{};
  if (path) std::ifstream(*path).getline(line.data(), line.size());
  if (!path || !std::string_view(line.data()).starts_with("#!")) return {};
  std::vector<std::string> words;
  std::istringstream rest(line.data() + 2);
  for (std::string word; rest >> word;) words.push_back(word);
  if (std::ranges::none_of(words, [](auto& word) { return tracer_named(word).has_value(); })) {
    return {};
  }
  // The words are split already, and env -S would split the added clause too.
  if (base_name(words[0]) == "env" && words[1] == "-S") words.erase(words.begin() + 1);
  words.push_back(*path);
  return words;
}

/// Whether such a long option of bpftrace is followed by its value.
bool takes_next_word(std::string_view option) {
  constexpr std::array<std::string_view, 7> kOptions{"--include", "--emit-elf",   "--emit-llvm",
                                                     "--output",  "--no-feature", "--probe-filter",
                                                     "--mode"};
  return std::ranges::count(kOptions, option) > 0;
}

void read_arguments(TracerCommand& command) {
  const bool is_dtrace = command.tool == Tool::kDtrace;
  const std::string_view with_value = is_dtrace ? "36bcDfiILmnopPsUxX" : "BcefIop";
  const std::string_view with_program = is_dtrace ? "fimnPs" : "e";
  const std::vector<std::string>& words = command.words;
  std::vector<std::size_t> operands;
  for (std::size_t at = command.first_argument; at < words.size(); ++at) {
    const std::string_view word = words[at];
    if (word == "--") {
      while (++at < words.size()) operands.push_back(at);
    } else if (word.size() < 2 || word[0] != '-') {
      operands.push_back(at);
    } else if (word[1] == '-') {
      command.has_own_output |= word.starts_with("--output");
      if (takes_next_word(word)) ++at;
    } else if (const std::size_t letter = word.find_first_of(with_value); letter < word.size()) {
      const bool is_joined = letter + 1 < word.size();
      if (!is_joined && ++at == words.size()) break;
      command.has_own_output |= word[letter] == 'o';
      if (with_program.find(word[letter]) == std::string_view::npos) continue;
      command.sources.push_back({at, is_joined ? letter + 1 : 0, word[letter] == 's'});
    }
  }
  command.has_operands = !operands.empty();
  if (!is_dtrace && command.sources.empty() && !operands.empty()) {
    command.sources.push_back({operands.front(), 0, true, true});
  }
}

}  // namespace

std::optional<TracerCommand> TracerCommand::of(std::vector<std::string> command) {
  std::size_t candidates = is_wrapper(command.front()) ? command.size() : 1;
  for (std::size_t at = 0; at < candidates; ++at) {
    if (const auto interpreter = interpreter_of(command[at]);
        !interpreter.empty() && !tracer_named(command[at])) {
      const auto script = command.erase(command.begin() + static_cast<std::ptrdiff_t>(at));
      command.insert(script, interpreter.begin(), interpreter.end());
      candidates = at + interpreter.size() - 1;
    }
    if (const auto tracer = tracer_named(command[at])) {
      TracerCommand found{*tracer, std::move(command), at + 1};
      read_arguments(found);
      return found;
    }
  }
  return std::nullopt;
}

std::string TracerCommand::program() const {
  std::string text;
  for (const Source& source : sources) {
    const std::string given = words[source.word].substr(source.offset);
    // The semicolon ends a probe that has no body.
    if (!text.empty()) text += "\n;\n";
    if (!source.is_file) {
      text += given;
      continue;
    }
    struct stat status {};
    const Fd file(::open(given.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (file && ::fstat(file.get(), &status) == 0 && !S_ISREG(status.st_mode)) errno = ESPIPE;
    if (!S_ISREG(status.st_mode) || !read_all(file.get(), text)) {
      throw SettingError(
          fmt::format("{}: --every cannot read the script: {}; give it as a regular file", given,
                      error_text()));
    }
  }
  return text;
}

}  // namespace fifomux::run
