#pragma once

#include <cstdint>
#include <optional>

#include "timing/rhythm.hpp"

namespace fifomux {

/// Watches for signs that a tool buffers its output: bursts that have the size of a buffer.
class BufferingHint {
 public:
  explicit BufferingHint(std::uint64_t blocks = 0) : blocks_(blocks) {}
  static bool is_full_buffer(Bytes size);

  void note_bytes(Bytes size) { bytes_ += size; }
  /// `blocks` have been read in all.
  void end_burst(PrintedTime time, bool is_inside_line, std::uint64_t blocks);
  [[nodiscard]] bool is_sure() const { return is_sure_; }

  void persist(auto& archive) { archive(bytes_, blocks_, first_full_buffer_, is_sure_); }

 private:
  Bytes bytes_ = 0;  // of this burst
  std::uint64_t blocks_;
  std::optional<PrintedTime> first_full_buffer_;  // of an unbroken run of them
  bool is_sure_ = false;
};

/// When one input's bytes come, and what its silences mean. Where a method takes `blocks`, that is
/// how many the input has had so far.
class Flow {
 public:
  enum class State : std::uint8_t {
    kArriving,
    kStalled,  // silent for `settle`, but inside a line, and so inside its block
    kSettled,
    kMaxValue = kSettled,
  };

  explicit Flow(PrintedTime now) : last_bytes_(now), last_tick_(now) {}

  /// Returns whether the bytes follow a silence as long as a tick.
  bool begin_read(Bytes size, PrintedTime now);
  [[nodiscard]] bool may_have_waited(PrintedTime now) const;
  /// Nobody read between this time and the bytes that come next.
  [[nodiscard]] std::optional<PrintedTime> unread_since() const { return unread_since_; }
  /// Call one of these two after each read. end_backlog() returns when its ticks were printed, if
  /// they turn out to have waited.
  void end_read(PrintedTime now, std::uint64_t blocks);
  std::optional<Rhythm::Times> end_backlog(Rhythm::BacklogSize backlog, PrintedTime now,
                                           std::uint64_t blocks);
  /// Returns true about once a second while the bytes never let up.
  bool take_long_burst(PrintedTime now);

  [[nodiscard]] State state() const { return state_; }
  /// When that state ends, if no more bytes come.
  [[nodiscard]] PrintedTime end_of_state(Duration settle) const;
  void stall(bool is_inside_line, std::uint64_t blocks);
  void settle() { state_ = State::kSettled; }
  void end_of_writer(std::uint64_t blocks);
  /// We were not reading until `now`, so that time does not count as silence.
  void ignore_silence(PrintedTime now) { last_bytes_ = last_tick_ = now; }
  void set_unread_since(PrintedTime time) { unread_since_ = time; }
  void forget_unread() { unread_since_.reset(); }

  [[nodiscard]] PrintedTime last_bytes() const { return last_bytes_; }
  /// Like last_bytes(), but after a backlog it is when the last tick was printed.
  [[nodiscard]] PrintedTime last_tick() const { return last_tick_; }
  [[nodiscard]] bool is_buffered() const { return buffering_.is_sure(); }
  /// Whether one read may well hold several ticks.
  [[nodiscard]] bool may_join_ticks() const { return is_buffered() || rhythm_.is_fast(); }

  void persist(auto& archive) {
    archive(state_, last_bytes_, last_tick_, burst_began_, rhythm_, buffering_);
  }

 private:
  State state_ = State::kSettled;
  PrintedTime last_bytes_;
  PrintedTime last_tick_;
  PrintedTime burst_began_;
  std::optional<PrintedTime> unread_since_;
  Rhythm rhythm_;
  BufferingHint buffering_;
};

}  // namespace fifomux
