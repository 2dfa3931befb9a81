#include "run/marker.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.hpp"

namespace fifomux::run {
namespace {

using namespace std::chrono_literals;

// DTrace can stop in mid-line for a fifth of a second. If the lines before went on alone, that
// would look like the end of their block.
constexpr auto kLongestStall = 500ms;

}  // namespace

Marker::Marker(Bytes buffer_size, TickBuffer& out)
    : longest_tick_(std::max(buffer_size / 4, kKiB)),
      most_held_(std::max(buffer_size, 32 * kMiB)),
      ticks_(longest_tick_, out),
      cues_(most_held_, ticks_) {}

void Marker::start(mark::Start tracer, std::string token, Moment now) {
  cues_.start(std::move(token));
  ticks_.start(std::move(tracer), now);
}

void Marker::end(mark::End end, Moment now) {
  release_lines();
  end.is_torn = !held_.empty() || cues_.has_unfinished_line() || is_skipping_line_;
  held_.clear();
  is_skipping_line_ = false;
  cues_.end();
  ticks_.end(end, now);
}

void Marker::feed(std::string_view bytes, Moment now) {
  if (is_skipping_line_) {
    is_skipping_line_ = bytes.find('\n') == std::string_view::npos;
    take_until(bytes, '\n');
  }
  if (bytes.empty()) return;
  // Held lines get the time at which the first of them was finished.
  if (whole_size_ == 0) held_since_ = now;
  if (const std::size_t last = bytes.rfind('\n'); last != std::string_view::npos) {
    whole_size_ = held_.size() + last + 1;
  }
  held_ += bytes;
  if (whole_size_ == held_.size() || whole_size_ >= longest_tick_) release_lines();
  if (held_.size() <= most_held_) return;
  release_lines();
  held_.clear();
  is_skipping_line_ = true;
  ticks_.lose_tick(1);
}

std::optional<Instant> Marker::deadline() const {
  return whole_size_ > 0 ? std::optional(held_since_.steady + kLongestStall) : std::nullopt;
}

void Marker::release_lines() {
  cues_.read(std::string_view(held_).substr(0, whole_size_), held_since_);
  held_.erase(0, std::exchange(whole_size_, 0));
}

}  // namespace fifomux::run
