#include <sys/stat.h>
#include <unistd.h>

#include "daemon/daemon.hpp"
#include "os/log.hpp"

namespace {

/// Reports the two usage errors of dtrace2wf.rb, in its words.
bool is_one_fifo(const fifomux::CommandLine& command_line) {
  if (command_line.paths().size() != 1) {
    fifomux::log::write_line("Please supply a path to a FIFO");
    return false;
  }
  const std::string& path = command_line.paths().front();
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode) ||
      ::access(path.c_str(), R_OK) != 0) {
    fifomux::log::write_line("ERROR: can't read FIFO '" + path + "'.");
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const fifomux::Program program{
      .name = "dtrace2wf",
      .synopsis = R"(Usage: dtrace2wf [options] FIFO

Stands in for dtrace2wf.rb: sums the two-column rows that DTrace writes to FIFO,
and sends them to Wavefront. It is fifomux with other defaults.)",
      .examples = R"(  mkfifo -m 600 /var/tracing/interrupts.cpu
  ./intr.d > /var/tracing/interrupts.cpu &
  dtrace2wf --chunks 10 --sink wavefront://proxy /var/tracing/interrupts.cpu
)",
      .defaults = {{"format", "dtrace2wf"}, {"sinks", "wavefront://wavefront.localnet:2878"}}};
  return fifomux::run_program(program, {argv + 1, argv + argc}, is_one_fifo);
}
