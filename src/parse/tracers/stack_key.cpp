#include "parse/tracers/stack_key.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "metric/stack.hpp"

namespace fifomux {
namespace {

constexpr char kBetweenFrames = ';';

/// "mod`name+0x2c", "name+44", or in bpftrace's perf style "ffff8100 name+44 (module)".
std::string_view without_offset(std::string_view frame) {
  if (frame.ends_with(')') && contains(frame, " (")) {
    std::string_view rest = frame.substr(0, frame.rfind(" ("));
    if (is_hex(take_word(rest)) && !rest.empty()) frame = trim_left(rest);
  }
  const std::size_t plus = frame.rfind('+');
  if (plus == kNowhere || plus == 0) return frame;
  std::string_view offset = frame.substr(plus + 1);
  return (take(offset, "0x") ? is_hex(offset) : is_digits(offset)) ? frame.substr(0, plus) : frame;
}

/// Of "7f12 0x7f12 (/lib/libc.so.6)" it makes "libc.so.6`0x7f12", as DTrace would print. Otherwise
/// it is empty.
std::string address_in_module(std::string_view frame) {
  if (!frame.ends_with(')') || !is_hex(take_word(frame))) return {};
  const std::string_view address = take_word(frame);
  if (!address.starts_with("0x") || !take(frame, " (/")) return {};
  frame.remove_suffix(1);
  return fmt::format("{}`{}", frame.substr(frame.rfind('/') + 1), address);
}

void append_folded(std::string& out, std::string_view frame) {
  out += kBetweenFrames;
  for (const char c : frame) out += c == kBetweenFrames || c == '\0' ? '_' : c;
}

}  // namespace

void StackKey::add_keys(Key keys) {
  end_stack();
  fingerprint_ = combine_hashes(fingerprint_, stable_hash(keys.bytes()));
  for (const std::string_view part : keys.parts()) {
    parts_.add_part(part);
    depths_.emplace_back();
    append_folded(labels_, part.empty() ? "_" : part);
  }
}

void StackKey::add_frame(std::string_view frame) {
  frame = trim(frame);
  fingerprint_ = combine_hashes(fingerprint_, stable_hash(frame));
  const std::string placed = address_in_module(frame);
  frame = placed.empty() ? without_offset(frame) : placed;
  if (frames_.empty()) parts_.add_part(frame);
  append_folded(frames_, frame);
}

void StackKey::end_stack() {
  if (!frames_.empty()) end_stack_even_if_empty();
}

void StackKey::end_stack_even_if_empty() {
  if (frames_.empty()) parts_.add_part("");
  has_stack_ = true;
  depths_.emplace_back(std::ranges::count(frames_, kBetweenFrames));
  folded_ += frames_;
  frames_.clear();
}

KeyBuilder StackKey::finish() {
  end_stack();
  if (!has_stack_) return std::move(parts_);
  std::string whole = std::move(labels_);
  if (whole.empty() && folded_.empty()) append_folded(whole, kNoStack);
  for (std::string_view frames = folded_; !frames.empty();) {
    const std::size_t root = frames.rfind(kBetweenFrames);
    whole += frames.substr(root);
    frames = frames.substr(0, root);
  }
  parts_.add_stack(std::string_view(whole).substr(1), fingerprint_, depths_);
  return std::move(parts_);
}

}  // namespace fifomux
