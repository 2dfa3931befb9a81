#include "run/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "base/words.hpp"
#include "os/child.hpp"
#include "os/file.hpp"

namespace fifomux::run {
namespace {

// DTrace runs this in place of cpp, with the macros and the flags that only it knows. The last
// word may be where it wants the output. It gets none, and so compiles nothing.
constexpr std::string_view kCapturingCpp = R"(#!/bin/sh
left=$#
for word; do
  shift
  left=$((left - 1))
  case $left$word in 0/dev/fd/*) ;; *) set -- "$@" "$word" ;; esac
done
PATH=$PATH:/usr/lib cpp "$@" >"$0.new" && mv "$0.new" "$0.out"
exit 1
)";

bool has_directives(std::string_view text) {
  while (!text.empty()) {
    std::string_view line = trim(take_until(text, '\n'));
    if (take(line, "#") && !line.starts_with('!') && !trim(line).starts_with("pragma")) return true;
  }
  return false;
}

}  // namespace

std::string read_script(const std::string& path) {
  struct stat status {};
  std::string text;
  // Opening a pipe could take its writer from the tracer.
  const bool is_regular =
      ::stat(path.c_str(), &status) == 0 && (S_ISREG(status.st_mode) || (errno = ESPIPE) == 0);
  const Fd file(is_regular ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
  if (!file || !read_all(file.get(), text)) {
    throw SettingError(fmt::format("{}: cannot read the script: {}; give it as a regular file",
                                   path, error_text()));
  }
  return text;
}

Program::Program(const TracerCommand& command, Workspace& workspace)
    : command_(command), workspace_(workspace) {
  for (const TracerCommand::Source& source : command.sources) {
    if (source.option == 'i') throw NotUnderstood("it gives probes by their numbers");
    if (!source.is_file()) {
      add(command.language == Language::kD ? "description" : "stdin", source.given, ".");
      continue;
    }
    const std::string text = read_script(source.given);
    const bool needs_cpp = command.language == Language::kD && contains(command.letters, "C") &&
                           (has_directives(text) || contains(command.letters, "D"));
    add(source.given, needs_cpp ? preprocessed(source.given) : text, directory_of(source.given));
  }
}

std::string Program::preprocessed(const std::string& path) const {
  const std::string cpp = workspace_.write("cpp", kCapturingCpp);
  TracerCommand command = command_;
  command.add_options({"-e", "-x", "cpppath=" + cpp, "-s", path});
  std::filesystem::remove(cpp + ".out");
  run_quietly(command.words);
  if (!std::filesystem::exists(cpp + ".out")) throw NotUnderstood("its preprocessor gave no text");
  return read_script(cpp + ".out");
}

void Program::add(const std::string& name, const std::string& text, const std::string& directory) {
  const Script alone(text, command_.language);
  const Code& code = alone.code;
  if (code.hides_maps()) throw NotUnderstood("a #define in it has a map");
  Part part{name};
  for (const Extent each : alone.declarations) {
    const Extent word = code.name_at(each.begin);
    const Extent literal = code.trimmed({word.end, each.end});
    if (code.bare(word) != "import" || code[literal.begin] != '"') continue;
    const std::string path = std::filesystem::weakly_canonical(
        std::filesystem::path(directory) / code.one_line({literal.begin + 1, literal.end - 1}));
    // Else it is one of bpftrace's own.
    if (!std::filesystem::exists(path)) continue;
    part.imports.emplace_back(literal, path);
    if (!path.ends_with(".bt") || std::ranges::count(imported_, path) > 0) continue;
    imported_.push_back(path);
    add(path, read_script(path), directory_of(path));
  }
  part.extent.begin = text_.size();
  // A last probe may have no body, unless it is in a file.
  const Extent last = code.trimmed({0, text.size()});
  const bool lacks_body = command_.language == Language::kD && !last.empty() &&
                          !contains("};", code.bare({last.end - 1, last.end}));
  text_ += text + (lacks_body ? "\n{}" : "");
  part.extent.end = text_.size();
  text_ += '\n';
  parts_.push_back(std::move(part));
}

TracerCommand Program::command_with(const Script& script, Additions& additions) const {
  TracerCommand command = command_;
  Edits& edits = additions.edits;
  std::map<std::string, std::string> copies;
  Words paths;
  for (std::size_t index = 0; const Part& part : parts_) {
    const std::size_t imported = parts_.size() - command.sources.size();
    const TracerCommand::Source* source =
        index++ >= imported ? &command.sources[paths.size()] : nullptr;
    for (const auto& [literal, path] : part.imports) {
      edits.replace({part.extent.begin + literal.begin, part.extent.begin + literal.end},
                    fmt::format("\"{}\"", copies.contains(path) ? copies[path] : path));
    }
    // In a file, a probe's description ends in its name, and not in its function, module or
    // provider.
    const std::size_t colons =
        source != nullptr ? std::string_view("fmP").find(source->option) + 1 : 0;
    for (const Clause& clause : script.clauses) {
      if (clause.body.begin < part.extent.begin || clause.body.begin > part.extent.end) continue;
      for (const Clause::Probe& probe : clause.probes) {
        edits.insert(probe.extent.end, std::string(colons, ':'));
      }
    }
    const std::string path =
        workspace_.write(part.name, edits.applied_to(part.extent) +
                                        (index == parts_.size() ? additions.clauses : "\n"));
    source != nullptr ? paths.push_back(path) : void(copies[part.name] = path);
  }
  command.replace_sources(paths);
  if (command.language == Language::kBpftrace && command.sources[0].is_file() &&
      contains(text_, "#include \"")) {
    command.add_options({"-I", directory_of(command.sources[0].given)});
  }
  return command;
}

}  // namespace fifomux::run
