#include "parse/stack_key.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "metric/hash.hpp"
#include "metric/key.hpp"
#include "parse/text.hpp"

namespace fifomux {
namespace {

bool is_hex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == kNowhere;
}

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

void append_folded(std::string& out, std::string_view frame) {
  out += kStackMark;
  for (const char c : frame) out += c == kStackMark || c == '\0' ? '_' : c;
}

}  // namespace

void StackKey::clear() {
  keys_.clear();
  labels_.clear();
  folded_.clear();
  frames_.clear();
  offsets_ = 0;
  has_stack_ = false;
}

void StackKey::add_keys(std::string_view keys) {
  end_stack();
  offsets_ = hash(keys, offsets_ ^ process_seed());
  for (keys = without_detail(keys); !keys.empty();) {
    const std::string_view key = take_until(keys, '\n');
    append_key(keys_, key);
    append_folded(labels_, key);
  }
}

void StackKey::add_frame(std::string_view frame) {
  frame = trim(frame);
  offsets_ = hash(frame, offsets_ ^ process_seed());
  frame = without_offset(frame);
  if (frames_.empty()) append_key(keys_, frame);
  append_folded(frames_, frame);
}

void StackKey::end_stack(bool even_if_empty) {
  if (frames_.empty() && !even_if_empty) return;
  if (frames_.empty()) append_key(keys_, "");
  has_stack_ = true;
  folded_ += frames_;
  frames_.clear();
}

std::string_view StackKey::finish() {
  end_stack();
  if (!has_stack_) return keys_;
  keys_ += kDetailMark;
  keys_ += labels_;
  if (labels_.empty() && folded_.empty()) append_folded(keys_, "[no stack]");
  for (std::string_view frames = folded_; !frames.empty();) {
    const std::size_t root = frames.rfind(kStackMark);
    keys_ += frames.substr(root);
    frames = frames.substr(0, root);
  }
  fmt::format_to(std::back_inserter(keys_), "\n{:x}", offsets_);
  return keys_;
}

bool is_dtrace_frame(std::string_view line) {
  constexpr std::size_t kDefaultIndent = 14;
  const std::string_view frame = trim_left(line);
  const std::size_t indent = line.size() - frame.size();
  if (indent == 0 || frame.empty() || is_blank(frame.back())) return false;
  std::string_view others = frame;
  if (is_number(take_last_word(others)) || contains(frame, "  ")) return false;
  if (contains(frame, "`")) return true;
  if (!others.empty()) return false;
  if (frame.starts_with("0x")) return is_hex(frame.substr(2));
  return indent == kDefaultIndent && std::ranges::any_of(frame, is_lower);
}

bool is_dump_heading(std::string_view line) {
  return line.ends_with("e  f  0123456789abcdef") && trim_left(line).starts_with("0  1  2");
}

bool read_dump_line(std::string_view line, std::string& bytes) {
  const std::string_view offset = take_word(line);
  if (!offset.ends_with(':') || !is_hex(offset.substr(0, offset.size() - 1))) return false;
  const std::size_t before = bytes.size();
  // Two spaces set off the text at the right, which may look like hex itself.
  while (line.size() >= 3 && line[0] == ' ' && is_hex(line.substr(1, 2))) {
    unsigned byte = 0;
    std::from_chars(line.data() + 1, line.data() + 3, byte, 16);
    bytes += static_cast<char>(byte);
    line.remove_prefix(3);
  }
  return bytes.size() > before;
}

}  // namespace fifomux
