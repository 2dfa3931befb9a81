#include "input/diagnose.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "os/access.hpp"
#include "os/fifo.hpp"
#include "os/file.hpp"

namespace fifomux {

std::string not_a_fifo(const std::string& path, mode_t mode) {
  if (S_ISREG(mode)) {
    return path +
           ": a regular file where a FIFO should be, as when the redirect comes before the mkfifo; "
           "stop the tracer, remove the file, run mkfifo, and start the tracer again; or use "
           "--follow, to read it as it grows";
  }
  if (S_ISLNK(mode)) {
    return path + ": a symbolic link, which is not followed; put the FIFO itself there";
  }
  if (S_ISDIR(mode)) {
    return path + ": a directory, which is not searched; put the FIFOs one level up";
  }
  return path + ": not a FIFO, so it is not opened; remove it, and run mkfifo";
}

std::string not_answering(const std::string& path) {
  return path + ": its file system does not answer, so nothing new is read there; check its server";
}

std::string cannot_save_position(const std::string& path, int error) {
  return fmt::format("{}: its position cannot be saved in the spool: {}; fix that before a restart",
                     path, error_text(error));
}

std::string cannot_open(const std::string& path, int error) {
  if (error == EMLINK) {
    return path + ": a zone's file with a second link, which is not read; remove the other link";
  }
  if (error == EMFILE || error == ENFILE) {
    return path +
           ": no file descriptors left to open it or any further FIFO; raise the limit with "
           "ulimit -n or LimitNOFILE=";
  }
  std::string text =
      path + ": cannot be read: " + path_error(path, error, "it will be read once that is fixed");
  struct stat status {};
  if (error != EACCES || ::lstat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) {
    return text;
  }
  return fmt::format(
      "{}; if its directory is only for tracers, give that the daemon's group, also where it is "
      "made at boot: cd '{}' && chgrp -R {} . && chmod -R g+r . && chmod g+s .",
      text, boost::replace_all_copy(directory_of(path), "'", "'\\''"), own_group());
}

std::string second_reader(const std::string& path) {
  return path +
         ": another fifomux is reading it, and two would share out its bytes; stop one of them";
}

std::string perhaps_second_reader(const std::string& path) {
  return path +
         ": a fifomux of another account seems to read it too, and two share out its bytes; stop "
         "one of them, and close the FIFO to other users with chmod o-r";
}

std::vector<std::string> directory_problems(const std::string& path, const struct stat& status,
                                            bool may_follow) {
  std::vector<std::string> problems;
  if (protects_fifos(status.st_mode)) {
    problems.push_back(path +
                       ": a sticky directory, in which fs.protected_fifos refuses a shell's > to "
                       "another user's FIFO, even for root; use a directory that is not sticky");
  }
  if (const auto name = may_follow ? std::nullopt : remote_file_system(path)) {
    problems.push_back(fmt::format(
        "{}: on {}, over which FIFOs do not connect to other machines; use a local file system, "
        "and run fifomux where the tracer runs; or write to regular files, and use --follow",
        path, *name));
  }
  return problems;
}

}  // namespace fifomux
