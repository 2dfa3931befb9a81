#include "metric/stack.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/words.hpp"

namespace fifomux {
namespace {

/// Of "module`symbol", or of a frame that names no module.
std::string_view symbol_of(std::string_view frame) { return frame.substr(frame.find('`') + 1); }

bool is_program(std::string_view frame) { return symbol_of(frame).starts_with("bpf_prog_"); }

bool is_of_tracer(std::string_view frame) {
  constexpr std::array kStarts{"bpf_prog_",        "bpf_get_stack",         "bpf_trampoline_",
                               "bpf_trace_run",    "__bpf_trace_",          "__traceiter_",
                               "trace_call_bpf",   "perf_trace_",           "kprobe_dispatcher",
                               "kprobe_perf_func", "kprobe_ftrace_handler", "ftrace_trampoline"};
  return std::ranges::any_of(kStarts, [symbol = symbol_of(frame)](const char* start) {
    return symbol.starts_with(start);
  });
}

/// Calls `other(part)` or `stack(frames)` for each part of a key.
template <typename Other, typename Stack>
void for_each_part(Key key, Other other, Stack stack) {
  const Frames all = frames_of(key.folded_stack());
  // The stack that was printed first is innermost.
  std::span<const std::string_view> rest = all;
  const Key::Depths depths = key.depths();
  for (std::size_t position = 0; const std::string_view part : key.parts()) {
    const auto depth = position < depths.size() ? depths[position++] : std::nullopt;
    if (!depth) {
      other(part);
      continue;
    }
    const auto own = rest.last(std::min(*depth, rest.size()));
    rest = rest.first(rest.size() - own.size());
    stack(own);
  }
}

}  // namespace

Frames frames_of(std::string_view folded) {
  Frames frames;
  frames.reserve(static_cast<std::size_t>(std::ranges::count(folded, ';')) + 1);
  while (!folded.empty()) frames.push_back(take_until(folded, ';'));
  return frames;
}

std::span<const std::string_view> without_tracer(std::span<const std::string_view> frames) {
  const auto traced = std::find_if_not(frames.rbegin(), frames.rend(), is_of_tracer);
  // In a profile, a program that no probe has called is part of the work.
  if (std::all_of(frames.rbegin(), traced, is_program)) return frames;
  return frames.first(static_cast<std::size_t>(frames.rend() - traced));
}

std::string_view name_of_frame(std::string_view frame) {
  std::string_view symbol = symbol_of(frame);
  const std::string_view module = frame.substr(0, contains(frame, "`") ? frame.find('`') : 0);
  // bpftrace's raw style has no 0x.
  constexpr std::size_t kShortest = 6;
  const bool is_address = (take(symbol, "0x") ||
                           (symbol.size() >= kShortest && std::ranges::any_of(symbol, is_digit))) &&
                          is_hex(symbol);
  if (!is_address && symbol != "[unknown]") return frame;
  return module.empty() ? "_unknown" : module;
}

KeyBuilder named_by_frames(Key key, std::size_t count) {
  KeyBuilder name;
  for_each_part(
      key, [&](std::string_view part) { name.add_part(part); },
      [&](std::span<const std::string_view> frames) {
        frames = without_tracer(frames);
        for (std::size_t depth = count; depth > 0; --depth) {
          name.add_part(depth > frames.size() ? "" : name_of_frame(frames[frames.size() - depth]));
        }
      });
  return name;
}

Frames frames_of(Key key) {
  Frames frames = frames_of(key.folded_stack());
  frames.resize(std::max<std::size_t>(without_tracer(frames).size(), 1));
  return frames;
}

}  // namespace fifomux
