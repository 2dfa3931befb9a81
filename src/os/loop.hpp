#pragma once

#include <poll.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

namespace fifomux {

using Instant = std::chrono::steady_clock::time_point;

class Loop;

/// Whether something is served at once, or waits for the loop's next pass over everything.
enum class Pace : std::uint8_t { kPrompt, kBatched };

/// Calls back while a descriptor is ready. The callback may destroy any watch but its own.
class Watch {
 public:
  using Callback = std::function<void(short revents)>;

  Watch(Loop& loop, Callback callback, Pace pace = Pace::kPrompt)
      : loop_(loop), callback_(std::move(callback)), pace_(pace) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { stop(); }

  void set(int fd, short events);
  void set_pace(Pace pace);
  void stop();
  [[nodiscard]] bool active() const { return slot_ != kNone; }

 private:
  friend class Loop;
  static constexpr std::size_t kNone = SIZE_MAX;

  Loop& loop_;
  Callback callback_;
  Pace pace_;
  std::size_t slot_ = kNone;        // in Loop::fds_
  std::size_t ready_slot_ = kNone;  // in Loop::ready_
};

/// Calls back once. A batched timer fires only just after every descriptor was looked at, so it
/// can trust that a FIFO from which nothing came is silent.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> callback, Pace pace = Pace::kPrompt);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { stop(); }

  void set(Instant when);
  void set_after(std::chrono::nanoseconds delay);
  /// Leaves an earlier deadline alone, which is the cheap way to follow one that keeps receding.
  void set_no_later_than(Instant when);
  void stop();
  [[nodiscard]] bool active() const { return spare_.empty(); }

 private:
  friend class Loop;
  using Queue = std::multimap<Instant, Timer*>;

  Loop& loop_;
  Queue& queue_;
  std::function<void()> callback_;
  Queue::iterator entry_;
  Queue::node_type spare_;  // the entry while it is not queued, so that setting allocates nothing
};

/// The one poll() loop.
///
/// Every poll() walks its whole set, so waking for each of a thousand FIFOs costs half a core.
/// The set therefore has the prompt descriptors in front. After a pass over all, the loop polls
/// only those for a rest that is in proportion to what the pass cost.
class Loop {
 public:
  /// Waits for something to do, and does it.
  void turn();

  /// The time at which the current turn woke.
  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] std::chrono::system_clock::time_point wall_time() const { return wall_time_; }

 private:
  friend class Watch;
  friend class Timer;

  void add(Watch& watch, pollfd entry);
  void remove(Watch& watch);
  void swap_slots(std::size_t a, std::size_t b);
  int wait(std::size_t count, Instant until);
  int pass_over_all();
  void dispatch(std::size_t count, int ready);
  void fire(Pace pace);
  Timer::Queue& timers(Pace pace) { return timers_[static_cast<std::size_t>(pace)]; }
  Instant next_timer(Pace pace);

  std::vector<pollfd> fds_;
  std::vector<Watch*> watches_;  // parallel to fds_
  std::size_t prompt_count_ = 0;
  std::vector<std::pair<Watch*, short>> ready_;
  std::array<Timer::Queue, 2> timers_;
  Instant now_ = std::chrono::steady_clock::now();
  std::chrono::system_clock::time_point wall_time_ = std::chrono::system_clock::now();
  Instant next_pass_;
  std::chrono::nanoseconds pass_cost_{};
};

}  // namespace fifomux
