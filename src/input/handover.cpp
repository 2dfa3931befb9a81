#include "input/handover.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>

namespace fifomux {

HandoverNotes::HandoverNotes(uid_t user)
    : user_(user), path_(fmt::format("/tmp/fifomux-{}", user)) {
  // systemd may name several, with colons between them.
  const char* runtime = std::getenv("RUNTIME_DIRECTORY");
  const std::string_view directories = runtime != nullptr ? runtime : "";
  if (directories.starts_with('/')) {
    path_ = fmt::format("{}/held", directories.substr(0, directories.find(':')));
  }
}

bool HandoverNotes::is_private() const {
  struct stat status {};
  return ::lstat(path_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == user_ && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

bool HandoverNotes::prepare() const {
  if (::mkdir(path_.c_str(), 0700) == 0 &&
      ::lchown(path_.c_str(), user_, static_cast<gid_t>(-1)) != 0) {
    return false;
  }
  return is_private();
}

std::string HandoverNotes::path_of(FileId fifo) const {
  return fmt::format("{}/{:x}-{:x}", path_, fifo.device, fifo.inode);
}

// A note is the holder's process ID, a space, a letter for the state, a newline, and the
// unfinished line, after any header that the parser saved. An upgrade reads the notes of the
// version before.
std::optional<Handover> HandoverNotes::read(FileId fifo) const {
  if (!is_private()) return std::nullopt;
  const Fd file(::open(path_of(fifo).c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  if (!file || !read_all(file.get(), text) || text.find('\n') == std::string::npos) {
    return std::nullopt;
  }
  Handover note{.unfinished = text.substr(text.find('\n') + 1)};
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), note.holder).ptr;
  note.state = rest[1] == 'c'   ? Handover::State::kClean
               : rest[1] == 'r' ? Handover::State::kRunning
                                : Handover::State::kTorn;
  return note;
}

bool HandoverNotes::write(FileId fifo, const Handover& note) const {
  const std::string path = path_of(fifo);
  const std::string draft = path + ".new";
  const Fd file(prepare() ? ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                          : -1);
  return file &&
         write_all(file.get(),
                   fmt::format("{} {}\n{}", note.holder,
                               std::string_view("rct")[static_cast<std::size_t>(note.state)],
                               note.unfinished)) &&
         std::rename(draft.c_str(), path.c_str()) == 0;
}

void HandoverNotes::remove(FileId fifo) const { ::unlink(path_of(fifo).c_str()); }

}  // namespace fifomux
