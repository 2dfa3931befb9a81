#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "metric/mark.hpp"

namespace fifomux::run {

/// What a tracer has printed and nobody has read yet. When that is too much, it drops whole ticks,
/// oldest first, and leaves a mark in their place. No I/O and no clock.
class TickBuffer {
 public:
  enum class Kind : std::uint8_t {
    kLines,
    kTotals,  // declared aggregations
    kStart,
    kEnd,
    kMarks,    // with no data
    kNotices,  // added by the buffer itself: losses and baselines
  };

  explicit TickBuffer(Bytes limit) : limit_(limit) {}

  /// A tick of totals has the `names` of its aggregations.
  void begin_tick(Kind kind, std::string names = {});
  /// Appends to the last tick. `lines` of it are the tracer's.
  void append(std::string_view text, std::size_t lines = 0);
  /// Leaves a mark for ticks that were lost before they got here.
  void add_loss(mark::Lost lost);
  [[nodiscard]] Bytes size_of_last() const {
    return ticks_.empty() ? 0 : ticks_.back().text.size();
  }

  /// The next bytes to write, if any. They are not dropped before end_write() tells how many went.
  std::string begin_write();
  void end_write(std::size_t written);
  /// The reader has gone. The next one gets the baseline first.
  void change_reader() { owes_baseline_ = true; }

  [[nodiscard]] bool empty() const { return size_ == sent_; }
  [[nodiscard]] std::size_t unsent_lines() const;
  [[nodiscard]] std::int64_t dropped_ticks() const { return dropped_ticks_; }

 private:
  struct Tick;
  /// What a reader needs to know of the ticks that it has not had.
  struct Baseline {
    void add(const Tick& tick);

    std::string opening;  // the tracer's first lines, with any header
    /// The names and the text of its last tick of each kind of totals, oldest first; or else of its
    /// start mark.
    std::vector<std::pair<std::string, std::string>> totals;
  };
  struct Tick {
    Kind kind;
    std::string text;
    std::string names;
    std::size_t lines = 0;
    // These two are set if the ticks just before it were dropped.
    mark::Lost lost;
    std::unique_ptr<Baseline> baseline;
  };

  void make_room();
  void drop(std::size_t index);
  void pop_sent();
  void put_notices_first();

  Bytes limit_;
  std::deque<Tick> ticks_;
  Bytes size_ = 0;
  Bytes sent_ = 0;                 // of the first tick
  std::size_t being_written_ = 0;  // ticks
  Baseline baseline_;              // from the ticks that were sent
  bool owes_baseline_ = false;
  std::int64_t dropped_ticks_ = 0;
};

}  // namespace fifomux::run
