#include "daemon/daemon.hpp"

int main(int argc, char** argv) {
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
  return fifomux::run_program(program, {argv + 1, argv + argc});
}
