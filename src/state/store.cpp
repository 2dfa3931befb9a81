#include "state/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "os/fd.hpp"
#include "os/file.hpp"

namespace fifomux {

namespace {

std::string usual_path(uid_t user) { return fmt::format("/tmp/fifomux-{}", user); }

}  // namespace

NotesDirectory NotesDirectory::of_account(uid_t user) {
  NotesDirectory directory(user, usual_path(user));
  directory.is_in_tmp_ = true;
  directory.find_in_tmp();
  return directory;
}

NotesDirectory::NotesDirectory(uid_t user) : user_(user) {
  // systemd may name several, with colons between them.
  const char* runtime = std::getenv("RUNTIME_DIRECTORY");
  const std::string_view directories = runtime != nullptr ? runtime : "";
  if (directories.starts_with('/')) {
    path_ = fmt::format("{}/held", directories.substr(0, directories.find(':')));
  } else {
    *this = of_account(user);
  }
}

/// Takes the first by name that is the user's alone, so that all of its daemons agree.
bool NotesDirectory::find_in_tmp() const {
  path_ = usual_path(user_);
  if (is_private()) return true;
  std::vector<std::string> names =
      NotesDirectory(user_, "/tmp").names_beginning(fmt::format("fifomux-{}.", user_));
  std::ranges::sort(names);
  for (const std::string& name : names) {
    path_ = "/tmp/" + name;
    if (is_private()) return true;
  }
  path_ = usual_path(user_);
  return false;
}

bool NotesDirectory::is_private() const {
  struct stat status {};
  return ::lstat(path_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == user_ && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

bool NotesDirectory::prepare() const {
  if (is_private() || (is_in_tmp_ && find_in_tmp())) return true;
  bool is_made = ::mkdir(path_.c_str(), 0700) == 0;
  if (!is_made && is_in_tmp_ && !is_private()) {
    is_made = ::mkdtemp(path_.append(".XXXXXX").data()) != nullptr;
  }
  if (is_made && ::lchown(path_.c_str(), user_, static_cast<gid_t>(-1)) != 0) return false;
  return is_in_tmp_ ? find_in_tmp() : is_private();
}

std::string NotesDirectory::path_of(std::string_view name) const {
  return fmt::format("{}/{}", path_, name);
}

std::optional<NotesDirectory::Note> NotesDirectory::read(std::string_view name) const {
  if (!is_private()) return std::nullopt;
  const Fd file(::open(path_of(name).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  std::string bytes;
  if (!file || ::fstat(file.get(), &status) != 0 || !read_all(file.get(), bytes)) {
    return std::nullopt;
  }
  const std::chrono::nanoseconds changed(change_time(status));
  return Note{std::move(bytes), WallTime(std::chrono::floor<Duration>(changed))};
}

bool NotesDirectory::write(std::string_view name, std::string_view bytes) const {
  if (!prepare()) return false;
  const std::string path = path_of(name);
  const std::string draft = path_of(fmt::format(".{}", name));
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return false;
  if (write_all(file.get(), bytes) && std::rename(draft.c_str(), path.c_str()) == 0) return true;
  ::unlink(draft.c_str());
  return false;
}

std::optional<std::string> NotesDirectory::take(std::string_view name) const {
  auto note = read(name);
  if (!note || !remove(name)) return std::nullopt;
  return std::move(note->bytes);
}

bool NotesDirectory::remove(std::string_view name) const {
  return is_private() && ::unlink(path_of(name).c_str()) == 0;
}

std::vector<std::string> NotesDirectory::names_beginning(std::string_view start) const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_, error), end; !error && entry != end;
       entry.increment(error)) {
    std::string name = entry->path().filename();
    if (name.starts_with(start)) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace fifomux
