#pragma once

#include <poll.h>

#include <array>
#include <atomic>
#include <boost/intrusive/set.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "base/wall_clock.hpp"

namespace fifomux {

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
  Timer(Loop& loop, std::function<void()> callback, Pace pace = Pace::kPrompt)
      : loop_(loop), pace_(pace), callback_(std::move(callback)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { stop(); }

  void set(Instant when);
  void set_after(std::chrono::nanoseconds delay);
  /// Leaves an earlier deadline alone, which is the cheap way to follow one that keeps receding.
  void set_no_later_than(Instant when);
  void stop();
  [[nodiscard]] bool active() const { return hook_.is_linked(); }

 private:
  friend class Loop;
  using Hook = boost::intrusive::set_member_hook<>;
  struct Deadline {
    using type = Instant;
    Instant operator()(const Timer& timer) const { return timer.when_; }
  };

  Hook hook_;
  Instant when_;
  Loop& loop_;
  Pace pace_;
  std::function<void()> callback_;

  using Queue =
      boost::intrusive::multiset<Timer, boost::intrusive::member_hook<Timer, Hook, &Timer::hook_>,
                                 boost::intrusive::key_of_value<Deadline>>;
};

/// The one poll() loop.
///
/// Every poll() walks its whole set, so waking for each of a thousand FIFOs would cost half a core.
/// The set therefore has the prompt descriptors in front. After a *pass*, which polls them all, the
/// loop polls only the prompt ones for a while: a *rest*, which is longer the more the pass cost.
class Loop {
 public:
  explicit Loop(std::optional<WallClock::Ride> ride = {}) : clock_(read_clocks(), ride) {}

  /// Waits for something to do, and does it.
  void turn();

  [[nodiscard]] std::optional<WallClock::Ride> ride() const { return clock_.ride(); }
  /// The time at which the current turn woke.
  [[nodiscard]] Moment moment() const { return clock_.now(); }
  [[nodiscard]] Instant now() const { return moment().steady; }
  [[nodiscard]] WallTime this_millisecond() const { return moment().wall; }
  [[nodiscard]] Timestamp this_second() const {
    return std::chrono::floor<std::chrono::seconds>(moment().wall);
  }

  /// For another thread. It grows, and is odd while the loop works and even while it waits.
  [[nodiscard]] const std::atomic<unsigned>& phase() const { return phase_; }

 private:
  static Moment read_clocks();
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
  WallClock clock_;
  std::atomic<unsigned> phase_ = 1;
  Instant next_pass_;
  std::chrono::nanoseconds pass_cost_{};
};

/// poll(), for any number of descriptors. If they are more than the system takes in one call,
/// only the first ones can end the wait, and so it is kept short: 0 may come before `timeout`.
int poll_all(std::span<pollfd> entries, std::chrono::milliseconds timeout);

/// Delivers signals as events of the loop, and turns SIGPIPE and SIGXFSZ into failed writes.
class Signals {
 public:
  Signals(Loop& loop, std::initializer_list<int> numbers, std::function<void(int)> callback);

 private:
  Watch watch_;
};

}  // namespace fifomux
