#include "metric/stack.hpp"

#include <algorithm>
#include <array>
#include <optional>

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

using FrameSpan = std::span<const std::string_view>;

/// Calls `take(part, frames)` for each part of a key, with no frames if it was not read as a stack.
template <typename Take>
void for_each_part(Key key, Take take) {
  const Frames all = frames_of(key.folded_stack());
  // The stack that was printed first is innermost.
  FrameSpan rest = all;
  const Key::Depths depths = all.empty() ? Key::Depths() : key.depths();
  for (std::size_t position = 0; const std::string_view part : key.parts()) {
    const auto depth = position < depths.size() ? depths[position++] : std::nullopt;
    const FrameSpan own = rest.last(std::min(depth.value_or(0), rest.size()));
    rest = rest.first(rest.size() - own.size());
    take(part, depth ? std::optional(without_tracer(own)) : std::nullopt);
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
  // bpftrace's raw style has no 0x. A symbol such as ed25519 is shorter, and begins with a letter.
  constexpr std::size_t kShortestRaw = 8;
  const bool is_address =
      take(symbol, "0x") ? is_hex(take_word(symbol))
                         : is_hex(symbol) && (is_digit(symbol[0]) || symbol.size() >= kShortestRaw);
  if (!is_address && symbol != "[unknown]") return frame;
  return module.empty() ? "_unknown" : module;
}

KeyBuilder named_by_frames(Key key, std::size_t count, const IsEmptyStack& is_empty_stack) {
  KeyBuilder name;
  std::size_t position = 0;
  for_each_part(key, [&](std::string_view part, std::optional<FrameSpan> stack) {
    const bool is_stack =
        part.empty() ? is_empty_stack(position, stack.has_value()) : stack.has_value();
    ++position;
    if (!is_stack) return name.add_part(part);
    const FrameSpan frames = stack.value_or(FrameSpan());
    for (std::size_t depth = count; depth > 0; --depth) {
      name.add_part(depth > frames.size() ? "" : name_of_frame(frames[frames.size() - depth]));
    }
  });
  return name;
}

bool may_have_stack(Key key) {
  for (const std::string_view part : key.parts()) {
    if (part.empty()) return true;
  }
  return !key.folded_stack().empty();
}

Frames frames_for_profile(Key key) {
  Frames roots;
  Frames frames;
  for_each_part(key, [&](std::string_view part, std::optional<FrameSpan> stack) {
    if (stack) frames.insert(frames.begin(), stack->begin(), stack->end());
    if (!stack && !part.empty()) roots.push_back(part);
  });
  if (frames.empty()) frames.push_back(kNoStack);
  frames.insert(frames.begin(), roots.begin(), roots.end());
  return frames;
}

}  // namespace fifomux
