#include "daemon/inputs/file_inputs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "config/resolve.hpp"
#include "os/access.hpp"

namespace fifomux {

FileInputs::FileInputs(Stream::Shared& shared, const Config& config, const InputPaths& paths)
    : shared_(shared) {
  admission::Usage usage;
  for (const InputEntry* entry : paths.files()) open(config, *entry, usage);
}

void FileInputs::configure(const Config& config, const InputPaths& paths) {
  admission::Usage usage;
  for (File& file : files_) {
    const InputEntry* entry = paths.entry(file.entry);
    if (entry != nullptr && !file.reader->ended()) admit(file, config, *entry, usage);
  }
  for (const InputEntry* entry : paths.files()) {
    if (std::ranges::count(files_, entry->path, &File::entry) > 0) continue;
    try {
      open(config, *entry, usage);
    } catch (const SettingError& error) {
      log::warning("{}", error.what());
    }
  }
}

void FileInputs::open(const Config& config, const InputEntry& entry, admission::Usage& usage) {
  Fd fd(entry.path == "-" ? ::dup(STDIN_FILENO)
                          : ::open(entry.path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0) {
    throw SettingError(
        fmt::format("{}: cannot be read: {}", entry.path, path_error(entry.path, errno)));
  }
  const std::string name = entry.path == "-" ? "stdin" : entry.path;
  const auto kind = S_ISREG(status.st_mode) ? InputKind::kFile : InputKind::kPipe;
  File& file = files_.emplace_back(File{entry.path});
  file.stream =
      std::make_unique<Stream>(shared_, Pipeline::Identity{kind, name},
                               resolve_input(config, entry, file_name_of(entry.path), {}));
  admit(file, config, entry, usage);
  file.reader = std::make_unique<FileReader>(shared_.loop, name, std::move(fd), *file.stream);
}

void FileInputs::admit(File& file, const Config& config, const InputEntry& entry,
                       admission::Usage& usage) {
  ResolvedInput settings = resolve_input(config, entry, file_name_of(entry.path), {});
  const std::string key = admission::claim_key_of(settings.origin, {});
  const std::string objection = admission::objection_to(settings.origin, settings.fault);
  const admission::Candidate candidate{
      admission::State::kFile, file.stream->pipeline().path(), {}, key, objection};
  // The limits only apply to FIFOs.
  const admission::Verdict verdict = admission::decide(candidate, usage, {});
  usage.add(candidate, verdict);
  file.claim_key = verdict.action == admission::Action::kSend ? key : "";
  file.stream->refuse(verdict.reason);
  file.stream->configure(std::move(settings));
}

admission::Usage FileInputs::usage() const {
  admission::Usage usage;
  for (const File& file : files_) {
    if (file.claim_key.empty()) continue;
    usage.add({admission::State::kFile, file.stream->pipeline().path(), {}, file.claim_key},
              {admission::Action::kSend});
  }
  return usage;
}

void FileInputs::close_ended() {
  for (File& file : files_) {
    if (file.reader->ended()) file.stream->close();
  }
}

void FileInputs::keep_pace_with_sinks() {
  const bool congested = !files_.empty() && shared_.sinks.congested();
  for (File& file : files_) {
    file.reader->set_paused(congested);
    file.stream->set_held_up(congested);
  }
}

void FileInputs::close_streams() {
  for (File& file : files_) file.stream->close();
}

bool FileInputs::all_ended() const {
  return std::ranges::all_of(files_, [](const File& file) { return file.reader->ended(); });
}

bool FileInputs::any_failed() const {
  return std::ranges::any_of(files_, [](const File& file) {
    return file.reader->failed() || !file.stream->pipeline().refusal().empty();
  });
}

void FileInputs::append_streams(std::vector<NamedStream>& streams) const {
  for (const File& file : files_) {
    streams.push_back(NamedStream::of(*file.stream, {}));
  }
}

}  // namespace fifomux
