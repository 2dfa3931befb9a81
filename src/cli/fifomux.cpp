#include <fmt/ranges.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "daemon/daemon.hpp"

#ifdef FIFOMUX_SERVICE_CHECK
namespace {

/// Whether root asks the installed program to check the systemd service's configuration, and no
/// more. Only the service's own account and sandbox can give the answer.
bool asks_about_service(std::vector<std::string> arguments) {
  if (std::erase(arguments, "--check") != 1) return false;
  for (const char* level : {"-q", "--quiet", "-v", "--verbose"}) std::erase(arguments, level);
  const std::string words = fmt::format("{}", fmt::join(arguments, "="));
  std::string_view file = words;
  const std::string_view flag = fifomux::take_until(file, '=');
  std::error_code absent;
  // A child of systemd is the service's check itself.
  return (flag == "-c" || flag == "--config") && ::geteuid() == 0 && ::getppid() != 1 &&
         std::filesystem::equivalent(file, FIFOMUX_SERVICE_CONFIG, absent) &&
         std::filesystem::equivalent("/proc/self/exe", FIFOMUX_SERVICE_PROGRAM, absent) &&
         std::filesystem::exists("/run/systemd/system", absent);
}

}  // namespace
#endif

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
#ifdef FIFOMUX_SERVICE_CHECK
  if (asks_about_service(arguments)) ::execl(FIFOMUX_SERVICE_CHECK, FIFOMUX_SERVICE_CHECK, nullptr);
#endif
  const fifomux::Program program{.name = "fifomux",
                                 .synopsis = R"(Usage: fifomux [options] [PATH...]

Turns what DTrace, bpftrace and bcc print into metrics. A PATH is a FIFO, a
directory of FIFOs to watch, a file, or - for standard input. Its name is the
metric's path.

Sinks: stdout, stdout:graphite, stdout:json, stdout:folded,
  wavefront://HOST[:2878], wavefront+http://HOST[:2878], wavefront+https://HOST,
  graphite://HOST[:2003][?tags=true], prometheus://ADDRESS:PORT,
  prometheus+http(s)://HOST:PORT[/PATH], otlp+http(s)://[HOST[:4318][/PATH]])",
                                 .examples = R"(  # Every FIFO in a directory, to a Wavefront proxy
  fifomux-run /run/fifomux/intr.cpu ./intr.d &
  fifomux --sink wavefront://proxy /run/fifomux

  # Running totals as rates, to Graphite every 10 seconds
  fifomux --cumulative --stat rate -i 10s -s graphite://carbon /run/fifomux

  # What a new script's output would be taken for
  fifomux --explain capture.txt
)"};
  return fifomux::run_program(program, arguments);
}
