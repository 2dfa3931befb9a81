#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace fifomux {

/// The path at which execvp() would find a program.
std::optional<std::string> find_program(const std::string& name);

/// Runs a command to its end, with no input or output. Throws std::system_error.
void run_quietly(std::vector<std::string> command);
/// execvp(). Throws std::system_error.
[[noreturn]] void replace_process(std::vector<std::string> command);

/// Runs one command at a time, in a session of its own, and sees that nothing of it is left: even
/// if this process is killed, and on Linux even what has left that session.
class Child {
 public:
  /// Forks, so it must come before any thread. Throws std::system_error.
  Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Throws std::system_error.
  void start(const std::vector<std::string>& command, int output, int errors);
  /// 0 if none has been started since kill_all().
  [[nodiscard]] pid_t pid() const { return pid_; }

  void signal_leader(int number) const;
  void signal_group(int number) const;
  /// Not if it has become another user.
  [[nodiscard]] bool may_signal() const;

  struct Exit {
    int status = 0;
    int signal = 0;  // that killed it, or 0
  };
  /// Call it after SIGCHLD. The group can still be signalled afterwards.
  std::optional<Exit> check();
  void kill_all();
  /// Lets go of one that not even SIGKILL ends.
  void abandon();

 private:
  void tell_guard() const;

  std::vector<pid_t>
      inherited_;  // children that must not be killed: abandoned, or from before exec()
  pid_t pid_ = 0;
  pid_t guard_ = 0;  // a process that ends the group if we are killed
  Fd to_guard_;
};

}  // namespace fifomux
