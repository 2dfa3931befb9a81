#include <vector>

#include "parse/tracers/tracer.hpp"

// Declares and calls a function that a tracer's file defines, so that adding one takes one line.
#define FIFOMUX_ADD_TRACER(function) \
  extern Tracer function();          \
  tracers.push_back(function())

namespace fifomux {

static std::vector<Tracer> make_tracers() {
  std::vector<Tracer> tracers;
  FIFOMUX_ADD_TRACER(bpftrace_tracer);
  FIFOMUX_ADD_TRACER(bcc_tracer);
  FIFOMUX_ADD_TRACER(bcc_stack_tracer);
  FIFOMUX_ADD_TRACER(systemtap_tracer);
  return tracers;
}

static const std::vector<Tracer>& all_tracers() {
  static const std::vector<Tracer> tracers = make_tracers();
  return tracers;
}

const Tracer* find_tracer(std::string_view line, const ParseSettings& settings) {
  for (const Tracer& tracer : all_tracers()) {
    if (settings.allows(tracer.format) && tracer.claims != nullptr && tracer.claims(line)) {
      return &tracer;
    }
  }
  return nullptr;
}

const Tracer* find_tracer(std::string_view above, std::string_view line,
                          const ParseSettings& settings) {
  for (const Tracer& tracer : all_tracers()) {
    if (settings.allows(tracer.format) && tracer.claims_pair != nullptr &&
        tracer.claims_pair(above, line)) {
      return &tracer;
    }
  }
  return nullptr;
}

std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context) {
  for (const Tracer& tracer : all_tracers()) {
    if (auto entry = tracer.make_entry != nullptr ? tracer.make_entry(kind, context) : nullptr) {
      return entry;
    }
  }
  return nullptr;
}

}  // namespace fifomux
