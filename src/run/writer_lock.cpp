#include "run/writer_lock.hpp"

#include <fcntl.h>

#include <filesystem>

#include "base/units.hpp"
#include "os/file.hpp"

namespace fifomux::run {

WriterLock::WriterLock(const std::string& destination) {
  if (destination == "-") return;
  const std::filesystem::path path = destination;
  path_ = path.parent_path() / ('.' + path.filename().string() + ".lock");
  file_ = Fd(::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
  if (!file_ || try_lock(file_.get())) return;
  // A stranger's is no lock, in a directory that is open to all.
  struct stat lock {};
  if (::fstat(file_.get(), &lock) == 0 && lock.st_uid != 0 && lock.st_uid != ::geteuid() &&
      (status_of_directory(destination).st_mode & S_IWOTH) != 0) {
    file_.reset();
    return;
  }
  throw SettingError(destination +
                     ": another fifomux-run writes to it; stop that, or name another");
}

WriterLock::~WriterLock() {
  if (file_) ::unlink(path_.c_str());
}

}  // namespace fifomux::run
