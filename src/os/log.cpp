#include "os/log.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "os/fd.hpp"

namespace fifomux::log {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxPending = std::size_t{4} << 20;

struct Logger {
  std::string program = "fifomux";
  Level level = Level::kInfo;
  bool threaded = false;

  std::mutex mutex;
  std::condition_variable changed;
  std::string pending;
  bool writing = false;
  std::uint64_t dropped = 0;
};

// Never destroyed: its thread may be stuck in a write at exit.
Logger& logger() {
  static auto* const instance = new Logger;
  return *instance;
}

[[noreturn]] void write_pending(Logger& log) {
  std::unique_lock lock(log.mutex);
  for (;;) {
    log.changed.wait(lock, [&] { return !log.pending.empty(); });
    std::string text = std::exchange(log.pending, {});
    if (log.dropped != 0) {
      text += fmt::format("{}: warning: {} log lines dropped, because stderr was not read\n",
                          log.program, std::exchange(log.dropped, 0));
    }
    log.writing = true;
    lock.unlock();
    write_all(STDERR_FILENO, text);
    lock.lock();
    log.writing = false;
    log.changed.notify_all();
  }
}

}  // namespace

void set_program(std::string_view name) { logger().program = name; }
void set_level(Level level) { logger().level = level; }

void stop_blocking() {
  if (!std::exchange(logger().threaded, true)) {
    std::thread([] { write_pending(logger()); }).detach();
  }
}

void after_fork() { logger().threaded = false; }

void flush() {
  Logger& log = logger();
  std::unique_lock lock(log.mutex);
  log.changed.wait_for(lock, 1s, [&] { return log.pending.empty() && !log.writing; });
}

std::string printable(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c >= ' ' && c <= '~') {
      out += c;
    } else {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return out;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kShown = 100;
  return fmt::format("\"{}\"{}", text.substr(0, kShown), text.size() > kShown ? "..." : "");
}

void write_line(std::string_view message) {
  Logger& log = logger();
  const std::string line = printable(message) + '\n';
  if (!log.threaded) {
    write_all(STDERR_FILENO, line);
    return;
  }
  const std::lock_guard lock(log.mutex);
  if (log.pending.size() > kMaxPending) {
    ++log.dropped;
    return;
  }
  log.pending += line;
  log.changed.notify_all();
}

void write(Level level, std::string_view message) {
  if (level > logger().level) return;
  const char* label = level == Level::kError     ? "error: "
                      : level == Level::kWarning ? "warning: "
                                                 : "";
  write_line(fmt::format("{}: {}{}", logger().program, label, message));
}

}  // namespace fifomux::log
