// Does things a known number of times, for a real tracer to count.
//
// Usage: workload [ACTION COUNT]...

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string_view>

namespace {

constexpr std::size_t kWriteSize = 100;
constexpr std::size_t kBlockSize = 4096;

const char* own_path = nullptr;

void require(bool has_worked, const char* what) {
  if (has_worked) return;
  std::perror(what);
  std::exit(EXIT_FAILURE);
}

/// Lets a test start its tracer first.
void await_line() {
  for (char byte = 0; byte != '\n';) require(::read(STDIN_FILENO, &byte, 1) == 1, "await");
}

void write_to(int fd) {
  static const std::array<char, kWriteSize> bytes{};
  require(::write(fd, bytes.data(), bytes.size()) == kWriteSize, "write");
}

void write_to_nothing() {
  static const int nothing = ::open("/dev/null", O_WRONLY);
  write_to(nothing);
}

/// One request of the disk that WORKLOAD_DISK names, past the cache.
void read_disk() {
  static const char* const path = std::getenv("WORKLOAD_DISK");
  static const int disk = path != nullptr ? ::open(path, O_RDONLY | O_DIRECT) : -1;
  alignas(kBlockSize) static std::array<char, kBlockSize> block;
  require(::read(disk, block.data(), block.size()) == kBlockSize, "WORKLOAD_DISK");
}

/// Sends a write's worth to itself over loopback, and reads it.
void send_over_tcp() {
  static const std::array<int, 2> ends = [] {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* const name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int server = ::socket(AF_INET, SOCK_STREAM, 0);
    const int client = ::socket(AF_INET, SOCK_STREAM, 0);
    require(::bind(server, name, size) == 0 && ::listen(server, 1) == 0 &&
                ::getsockname(server, name, &size) == 0 && ::connect(client, name, size) == 0,
            "connect");
    return std::array{client, ::accept(server, nullptr, nullptr)};
  }();
  write_to(ends[0]);
  std::array<char, kWriteSize> bytes{};
  require(::recv(ends[1], bytes.data(), bytes.size(), MSG_WAITALL) == kWriteSize, "recv");
}

void run_itself() {
  const pid_t child = ::fork();
  if (child == 0) require(::execlp(own_path, own_path, nullptr) == 0, own_path);
  int status = 0;
  require(::waitpid(child, &status, 0) == child && status == 0, "exec");
}

void signal_itself() {
  std::signal(SIGUSR1, [](int) {});
  require(::kill(::getpid(), SIGUSR1) == 0, "kill");
}

void spin_a_millisecond() {
  for (const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 1000; std::clock() < end;) continue;
}

void sleep_a_millisecond() { ::usleep(1000); }

/// By the action `slow`, or by SIGUSR2.
volatile std::sig_atomic_t is_slow = 0;

}  // namespace

// A server for profiles, which needs frame pointers. Both of its paths end in the same function, so
// only whole stacks tell them apart.
extern "C" {

[[gnu::noinline]] void read_block() { write_to_nothing(); }

[[gnu::noinline]] void read_row() { read_block(); }

[[gnu::noinline]] void use_index() { read_row(); }

[[gnu::noinline]] void scan_table() {
  for (int row = 0; row < 3; ++row) read_row();
}

[[gnu::noinline]] void serve() {
  use_index();
  if (is_slow != 0) scan_table();
  sleep_a_millisecond();
}
}

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> actions{
      {"await", await_line},        {"write", write_to_nothing},    {"disk", read_disk},
      {"tcp", send_over_tcp},       {"exec", run_itself},           {"signal", signal_itself},
      {"spin", spin_a_millisecond}, {"sleep", sleep_a_millisecond}, {"serve", serve},
      {"slow", [] { is_slow = 1; }}};
  own_path = argv[0];
  std::signal(SIGUSR2, [](int) { is_slow = 1; });
  for (int at = 1; at < argc; at += 2) {
    const auto action = actions.find(argv[at]);
    if (action == actions.end() || at + 1 == argc) {
      std::fputs(
          "usage: workload [await|write|disk|tcp|exec|signal|spin|sleep|serve|slow COUNT]...\n",
          stderr);
      return 2;
    }
    for (long left = std::strtol(argv[at + 1], nullptr, 10); left > 0; --left) action->second();
  }
  return EXIT_SUCCESS;
}
