#include "daemon/inputs/file_inputs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "os/access.hpp"
#include "os/log.hpp"

namespace fifomux {

FileInputs::FileInputs(InputContext& context) : context_(context) {
  admission::Round round;  // the limits are not for files
  for (const InputEntry* entry : context.paths().files()) open(*entry, round);
}

void FileInputs::reconfigure() {
  const InputPaths& paths = context_.paths();
  admission::Round round;
  for (File& file : files_) {
    const InputEntry* entry = paths.entry(file.entry);
    if (entry != nullptr && !file.reader->ended()) admit(file, *entry, round);
  }
  for (const InputEntry* entry : paths.files()) {
    if (std::ranges::count(files_, entry->path, &File::entry) > 0) continue;
    try {
      open(*entry, round);
    } catch (const SettingError& error) {
      log::warning("{}", error.what());
    }
  }
}

void FileInputs::open(const InputEntry& entry, admission::Round& round) {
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
  file.stream = context_.make_stream(kind, name, {}, context_.paths().resolve(entry, entry.path));
  admit(file, entry, round);
  file.reader = std::make_unique<FileReader>(context_.loop, name, std::move(fd), *file.stream);
}

void FileInputs::admit(File& file, const InputEntry& entry, admission::Round& round) {
  ResolvedInput settings = context_.paths().resolve(entry, entry.path);
  const admission::Claim claim = admission::claim_of(settings.origin, {}, settings.fault);
  const std::string& path = file.stream->pipeline().path();
  file.claim_key = claim.key;
  file.stream->refuse(round.admit({admission::State::kFile, path, {}, claim}).reason);
  file.stream->configure(std::move(settings));
}

void FileInputs::claim(admission::Round& round) const {
  for (const File& file : files_) {
    const Pipeline& pipeline = file.stream->pipeline();
    if (!pipeline.refusal().empty()) continue;
    round.admit({admission::State::kSent, pipeline.path(), {}, {file.claim_key}});
  }
}

void FileInputs::close_ended() {
  for (File& file : files_) {
    if (file.reader->ended()) file.stream->close();
  }
}

void FileInputs::keep_pace_with_sinks() {
  const bool congested = !files_.empty() && context_.sinks.congested();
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
