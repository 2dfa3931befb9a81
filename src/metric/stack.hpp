#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "metric/key.hpp"

namespace fifomux {

using Frames = std::vector<std::string_view>;

inline constexpr std::string_view kNoStack = "[no stack]";

/// Of a folded stack, root first.
Frames frames_of(std::string_view folded);

/// Without the probe's own program and the way into it, which are innermost in all its stacks.
/// `frames` are root first.
std::span<const std::string_view> without_tracer(std::span<const std::string_view> frames);

/// As a series is named: a frame with no symbol is its module, or `_unknown`.
std::string_view name_of_frame(std::string_view frame);

/// It has one, or an empty part, which is how bpftrace before 0.25 prints an empty stack.
bool may_have_stack(Key key);

/// Tells that of an empty part, from its position and from whether it was read as one.
using IsEmptyStack = std::function<bool(std::size_t position, bool was_read_as_one)>;

/// The parts of a key, with the names of `count` frames in place of each leaf. A shorter stack is
/// filled up with empty parts, so that every part keeps its position.
KeyBuilder named_by_frames(Key key, std::size_t count, const IsEmptyStack& is_empty_stack);

/// Its other parts that are not empty, and then its stacks from the root on, or else kNoStack.
Frames frames_for_profile(Key key);

}  // namespace fifomux
