#include <vector>

#include "parse/tracers/tracer.hpp"

// Declares and calls a function that a tracer's file defines, so that adding one takes one line.
#define FIFOMUX_ADD_TRACER(function) \
  extern Tracer function();          \
  tracers.push_back(function())

namespace fifomux {

static std::vector<Tracer> all_tracers() {
  std::vector<Tracer> tracers;
  FIFOMUX_ADD_TRACER(bpftrace_tracer);
  FIFOMUX_ADD_TRACER(bcc_tracer);
  return tracers;
}

const Tracer* find_tracer(std::string_view line, const ParseSettings& settings) {
  static const std::vector<Tracer> tracers = all_tracers();
  for (const Tracer& tracer : tracers) {
    if (settings.allows(tracer.format) && tracer.claims(line)) return &tracer;
  }
  return nullptr;
}

}  // namespace fifomux
