#include "run/tracer_command.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <utility>

#include "base/words.hpp"
#include "os/child.hpp"

namespace fifomux::run {
namespace {

Words::iterator word_at(Words& words, std::size_t at) {
  return words.begin() + static_cast<std::ptrdiff_t>(at);
}

/// The words of a script's #! line, and its path; or nothing, if it has none.
Words interpreter_of(const std::string& name) {
  const auto path = find_program(name);
  std::array<char, 256> line{};
  if (path) std::ifstream(*path).getline(line.data(), line.size());
  if (!path || !std::string_view(line.data()).starts_with("#!")) return {};
  Words words;
  std::istringstream rest(line.data() + 2);
  for (std::string word; rest >> word;) words.push_back(word);
  // The words are split already.
  if (words.size() > 1 && base_name(words[0]) == "env" && words[1] == "-S") {
    words.erase(words.begin() + 1);
  }
  words.push_back(*path);
  return words;
}

/// Whether such a long option of bpftrace is followed by its value.
bool takes_next_word(std::string_view option) {
  return is_any_of(option, {"--aot", "--cmd", "--debug", "--debuginfo", "--dwarf-pid", "--emit-elf",
                            "--emit-llvm", "--include", "--mode", "--no-feature", "--output",
                            "--pid", "--probe-filter", "--traceable-functions"});
}

void read_arguments(TracerCommand& command) {
  const bool is_dtrace = command.language == Language::kD;
  const std::string_view with_value = is_dtrace ? "36bcDfiILmnopPsUxX" : "BcefIop";
  const std::string_view with_program = is_dtrace ? "fimnPs" : "e";
  const Words& words = command.words;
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
    } else {
      const std::size_t letter = std::min(word.find_first_of(with_value), word.size());
      command.letters += word.substr(1, letter);
      const std::size_t option = at;
      const bool is_joined = letter + 1 < word.size();
      if (letter == word.size() || (!is_joined && ++at == words.size())) continue;
      command.has_own_output |= word[letter] == 'o';
      command.is_json |= word[letter] == 'f' && !is_dtrace && words[at].ends_with("json");
      if (with_program.find(word[letter]) == kNowhere) continue;
      command.sources.push_back(
          {words[at].substr(is_joined ? letter + 1 : 0), word[letter], option, letter});
    }
  }
  if (!is_dtrace && command.sources.empty() && !operands.empty()) {
    command.sources.push_back({.given = words[operands.front()], .word = operands.front()});
  }
}

}  // namespace

std::optional<Language> language_of_tracer(std::string_view path) {
  if (base_name(path) == "dtrace") return Language::kD;
  return base_name(path) == "bpftrace" ? std::optional(Language::kBpftrace) : std::nullopt;
}

std::optional<Command> Command::find(Words words, bool (*is_wanted)(std::string_view path)) {
  const bool runs_another = is_any_of(
      base_name(words.front()), {"env", "sudo", "doas", "pfexec", "nice", "taskset", "stdbuf"});
  for (std::size_t at = 0; at < (runs_another ? words.size() : 1); ++at) {
    if (is_wanted(words[at])) return Command{std::move(words), at + 1};
    const Words interpreter = interpreter_of(words[at]);
    if (interpreter.empty()) continue;
    const auto found = std::find_if(interpreter.begin(), interpreter.end() - 1, is_wanted);
    if (found == interpreter.end() - 1) continue;
    words.insert(words.erase(word_at(words, at)), interpreter.begin(), interpreter.end());
    return Command{std::move(words),
                   at + static_cast<std::size_t>(found - interpreter.begin()) + 1};
  }
  return std::nullopt;
}

std::optional<TracerCommand> TracerCommand::of(Words words) {
  const auto command = find(
      std::move(words), [](std::string_view path) { return language_of_tracer(path).has_value(); });
  if (!command) return std::nullopt;
  TracerCommand found{
      *command,
      language_of_tracer(command->words[command->first_argument - 1]).value_or(Language::kD)};
  read_arguments(found);
  return found;
}

void TracerCommand::replace_sources(const Words& paths) {
  for (std::size_t index = sources.size(); index-- > 0;) {
    const Source& source = sources[index];
    std::string& word = words[source.word];
    if (source.option == '\0') {
      word = paths[index];
      continue;
    }
    const bool is_joined = source.offset + 1 < word.size();
    word.resize(source.offset);
    if (!is_joined) words.erase(word_at(words, source.word + 1));
    if (language == Language::kD) {
      word += 's';
      words.insert(word_at(words, source.word + 1), paths[index]);
      continue;
    }
    if (word == "-") words.erase(word_at(words, source.word));
    // It must be the first operand.
    add_options({paths[index]});
  }
}

void TracerCommand::add_options(const Words& options) {
  words.insert(word_at(words, first_argument), options.begin(), options.end());
}

}  // namespace fifomux::run
