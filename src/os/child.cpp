#include "os/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

#ifdef FIFOMUX_LINUX_SHORTCUTS
#include <sys/prctl.h>
#endif

namespace fifomux {
namespace {

pid_t fork_or_throw() {
  const pid_t pid = ::fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "fork");
  return pid;
}

void reap(pid_t pid) {
  while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
}

[[noreturn]] void guard_group(int from_parent) {
  // Signals for the parent's group must not reach it, and it must hold nobody's pipe open.
  ::setsid();
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) ::close(fd);
  set_blocking(from_parent);
  pid_t group = 0;
  while (::read(from_parent, &group, sizeof group) > 0) continue;
  if (group > 0 && ::kill(-group, SIGTERM) == 0) {
    ::sleep(1);
    ::kill(-group, SIGKILL);
  }
  ::_exit(0);
}

[[noreturn]] void execute(char* const* words, int output, int errors, int report) {
  ::setsid();
  // A shell starts its background jobs with SIGINT ignored, and a tracer would then never print.
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (::isatty(STDIN_FILENO) == 1) ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(errors, STDERR_FILENO);
  ::execvp(words[0], words);
  const int error = errno;
  [[maybe_unused]] const ssize_t written = ::write(report, &error, sizeof error);
  ::_exit(127);
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> words(texts.size() + 1);
  for (std::size_t index = 0; index < texts.size(); ++index) words[index] = texts[index].data();
  return words;
}

/// Only on Linux, where these include the orphans among our descendants. Elsewhere it is empty.
std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
#ifdef FIFOMUX_LINUX_SHORTCUTS
  std::ifstream list(fmt::format("/proc/self/task/{}/children", ::getpid()));
  for (pid_t pid = 0; list >> pid;) children.push_back(pid);
#endif
  return children;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  const auto can_run = [](const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           ::access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) {
    return can_run(name) ? std::optional(name) : std::nullopt;
  }
  const char* path = std::getenv("PATH");
  std::istringstream directories(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string directory; std::getline(directories, directory, ':');) {
    std::string found = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
    if (can_run(found)) return found;
  }
  return std::nullopt;
}

void run_quietly(std::vector<std::string> command) {
  const std::vector<char*> words = pointers_to(command);
  const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  const pid_t pid = fork_or_throw();
  if (pid != 0) return reap(pid);
  ::dup2(nothing.get(), STDIN_FILENO);
  execute(words.data(), nothing.get(), nothing.get(), nothing.get());
}

void replace_process(std::vector<std::string> command) {
  ::execvp(command.front().c_str(), pointers_to(command).data());
  throw std::system_error(errno, std::generic_category(), command.front() + ": cannot be run");
}

Child::Child() : inherited_(own_children()) {
  Pipe pipe;
  guard_ = fork_or_throw();
  if (guard_ == 0) {
    pipe.write_end.reset();
    guard_group(pipe.read_end.get());
  }
  to_guard_ = std::move(pipe.write_end);
#ifdef FIFOMUX_LINUX_SHORTCUTS
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

Child::~Child() {
  kill_all();
  to_guard_.reset();
  reap(guard_);
}

void Child::tell_guard() const {
  [[maybe_unused]] const ssize_t written = ::write(to_guard_.get(), &pid_, sizeof pid_);
}

void Child::start(const std::vector<std::string>& command, int output, int errors) {
  std::vector<std::string> texts = command;
  const std::vector<char*> words = pointers_to(texts);
  Pipe report;
  pid_ = fork_or_throw();
  if (pid_ == 0) execute(words.data(), output, errors, report.write_end.get());
  tell_guard();
  report.write_end.reset();
  set_blocking(report.read_end.get());
  int error = 0;
  if (::read(report.read_end.get(), &error, sizeof error) <= 0) return;
  kill_all();
  throw std::system_error(error, std::generic_category(), command.front() + ": cannot be run");
}

void Child::signal_leader(int number) const {
  if (pid_ != 0) ::kill(pid_, number);
}

void Child::signal_group(int number) const {
  if (pid_ != 0) ::kill(-pid_, number);
}

bool Child::may_signal() const { return ::kill(pid_, 0) == 0 || errno != EPERM; }

std::optional<Child::Exit> Child::check() {
  for (;;) {
    // The leader stays a zombie, so that no other process can get the number of its group.
    siginfo_t info{};
    if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) {
      return std::nullopt;
    }
    if (info.si_pid == pid_) {
      return info.si_code == CLD_EXITED ? Exit{info.si_status, 0} : Exit{0, info.si_status};
    }
    reap(info.si_pid);
    std::erase(inherited_, info.si_pid);
  }
}

void Child::abandon() {
  inherited_.push_back(std::exchange(pid_, 0));
  tell_guard();
}

void Child::kill_all() {
  if (pid_ == 0) return;
  signal_group(SIGKILL);
  const pid_t leader = std::exchange(pid_, 0);
  tell_guard();
  reap(leader);
  // Each that ends leaves its own children to us.
  for (bool has_killed = true; std::exchange(has_killed, false);) {
    for (const pid_t orphan : own_children()) {
      const bool is_spared = orphan == guard_ || std::ranges::count(inherited_, orphan) > 0;
      if (is_spared || ::kill(orphan, SIGKILL) != 0) continue;
      reap(orphan);
      has_killed = true;
    }
  }
}

}  // namespace fifomux
