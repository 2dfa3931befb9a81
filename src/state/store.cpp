#include "state/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "base/hash.hpp"
#include "os/fd.hpp"
#include "os/file.hpp"

namespace fifomux {
namespace {

struct KindOfNote {
  std::string_view prefix;          // of its file's name, before the key
  Duration kept = Duration::max();  // by default, until its reader removes it
};

/// In the order of Note::Kind.
constexpr std::array<KindOfNote, 9> kKindsOfNote{{
    {""},
    // One that is meant for other sinks waits for another daemon of this user.
    {"state-", std::chrono::days(1)},
    {"runner-", std::chrono::days(7)},
    {"put-off-", std::chrono::days(7)},
    {"taken-"},
    {"step"},
    {"lost-"},
    // A file that is still followed has its position saved at each exit, and each day.
    {"position-", std::chrono::days(30)},
    {"followed-"},
}};

const KindOfNote& row_of(Note::Kind kind) { return kKindsOfNote[static_cast<std::size_t>(kind)]; }

/// What follows `prefix` in the names that begin with it.
std::vector<std::string> endings_in(const std::string& directory, std::string_view prefix) {
  std::vector<std::string> endings;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(prefix)) endings.push_back(name.substr(prefix.size()));
  }
  return endings;
}

}  // namespace

std::string Note::key_of(std::string_view text) {
  return fmt::format("{:016x}", stable_hash(text));
}

Store Store::in_tmp(uid_t user, std::string_view tmp) {
  Store store(user, "");
  store.tmp_ = tmp;
  store.find_in_tmp();
  return store;
}

Store Store::named_by(const char* variable, uid_t user, std::string_view tmp) {
  // systemd may name several, with colons between them.
  const char* value = std::getenv(variable);
  const std::string_view directories = value != nullptr ? value : "";
  if (!directories.starts_with('/')) return in_tmp(user, tmp);
  return {user, fmt::format("{}/held", directories.substr(0, directories.find(':')))};
}

Store Store::of_account(uid_t user) { return in_tmp(user, "/tmp"); }
Store Store::of_daemon(uid_t user) { return named_by("RUNTIME_DIRECTORY", user, "/tmp"); }
Store Store::lasting() const { return named_by("STATE_DIRECTORY", user_, "/var/tmp"); }

/// Takes the first by name that is the user's alone, so that all of its daemons agree.
bool Store::find_in_tmp() const {
  const std::string usual = path_ = fmt::format("{}/fifomux-{}", tmp_, user_);
  if (is_private()) return true;
  std::vector<std::string> endings = endings_in(tmp_, fmt::format("fifomux-{}.", user_));
  std::ranges::sort(endings);
  for (const std::string& ending : endings) {
    path_ = fmt::format("{}.{}", usual, ending);
    if (is_private()) return true;
  }
  path_ = usual;
  return false;
}

bool Store::is_private() const {
  struct stat status {};
  return ::lstat(path_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == user_ && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

bool Store::prepare() const {
  const bool is_in_tmp = !tmp_.empty();
  if (is_private() || (is_in_tmp && find_in_tmp())) return true;
  bool is_made = ::mkdir(path_.c_str(), 0700) == 0;
  if (!is_made && is_in_tmp && !is_private()) {
    is_made = ::mkdtemp(path_.append(".XXXXXX").data()) != nullptr;
  }
  if (is_made && ::lchown(path_.c_str(), user_, static_cast<gid_t>(-1)) != 0) return false;
  return is_in_tmp ? find_in_tmp() : is_private();
}

std::string Store::path_of(Note::Kind kind, std::string_view key) const {
  return fmt::format("{}/{}{}", path_, row_of(kind).prefix, key);
}

std::vector<std::string> Store::keys(Note::Kind kind) const {
  return endings_in(path_, row_of(kind).prefix);
}

std::optional<Note> Store::read(Note::Kind kind, std::string_view key) const {
  if (!is_private()) return std::nullopt;
  const Fd file(::open(path_of(kind, key).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  std::string bytes;
  if (!file || ::fstat(file.get(), &status) != 0 || !read_all(file.get(), bytes)) {
    return std::nullopt;
  }
  const std::chrono::nanoseconds changed(change_time(status));
  return Note{std::move(bytes), WallTime(std::chrono::floor<Duration>(changed))};
}

bool Store::write(Note::Kind kind, std::string_view key, std::string_view bytes) const {
  if (!prepare()) return false;
  const std::string path = path_of(kind, key);
  const std::string draft = fmt::format("{}/.{}{}", path_, row_of(kind).prefix, key);
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return false;
  if (write_all(file.get(), bytes) && std::rename(draft.c_str(), path.c_str()) == 0) return true;
  ::unlink(draft.c_str());
  return false;
}

std::optional<std::string> Store::take(Note::Kind kind, std::string_view key) const {
  auto note = read(kind, key);
  if (!note || !remove(kind, key)) return std::nullopt;
  return std::move(note->bytes);
}

bool Store::remove(Note::Kind kind, std::string_view key) const {
  return is_private() && ::unlink(path_of(kind, key).c_str()) == 0;
}

bool Store::is_old(Note::Kind kind, WallTime written, WallTime now) {
  return now - written > row_of(kind).kept;
}

void Store::remove_old(Note::Kind kind, std::optional<WallTime> now) const {
  std::multimap<WallTime, std::string> by_time;
  for (std::string& key : keys(kind)) {
    if (const auto note = read(kind, key)) by_time.emplace(note->written, std::move(key));
  }
  for (const auto& [written, key] : by_time) {
    if (is_old(kind, written, now.value_or(by_time.rbegin()->first))) remove(kind, key);
  }
}

}  // namespace fifomux
