#pragma once

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "os/fd.hpp"
#include "os/loop.hpp"

// What keeps the zones from holding up the host's tracers.

namespace fifomux {

/// Some of a zone's work cannot be cut into turns, such as one line of many megabytes. While a turn
/// of the loop runs long, a thread moves the bytes of the host's FIFOs into memory, so that their
/// tracers need not wait.
class ReadAhead {
 public:
  /// It must be removed before it is destroyed.
  class Fifo : public boost::intrusive::list_base_hook<> {
   public:
    virtual ~Fifo() = default;

    // These two are called under the lock, in the thread.
    [[nodiscard]] virtual int descriptor() const = 0;
    /// Appends to `ahead`.
    virtual void read_ahead() = 0;
    /// Called in the loop, if `ahead` may have bytes.
    virtual void catch_up() = 0;

    std::string ahead;
  };

  explicit ReadAhead(Loop& loop);
  ~ReadAhead() { stop(); }

  void start();
  void stop();
  void set_member(Fifo& fifo, bool is_member);
  /// For the loop, while it uses a member's `ahead` or changes its descriptor.
  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

 private:
  void run();
  void read_all_ready();
  void catch_up();

  Loop& loop_;
  Pipe wake_;
  Watch watch_;
  std::mutex mutex_;
  boost::intrusive::list<Fifo> fifos_;
  std::atomic<bool> is_stopped_ = false;
  std::thread thread_;
};

/// Keeps the zones' inputs from making a turn of the loop long, and so from holding up the host's.
/// Once a turn has used its time, they wait, even amid what they have read. They go on in later
/// turns, by round robin over the zones.
class ReadScheduler {
 public:
  /// It leaves the scheduler when it is destroyed.
  class Reader : public boost::intrusive::list_base_hook<
                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
   public:
    virtual ~Reader() = default;
    virtual void take_turn(Instant until) = 0;
  };

  explicit ReadScheduler(Loop& loop)
      : loop_(loop), read_ahead_(loop), timer_(loop, [this] { serve(); }) {}

  /// Returns false if it need not wait, and has until end_of_turn().
  bool must_wait(Reader& reader, const std::string& zone);
  [[nodiscard]] Instant end_of_turn() const;
  /// For one that has bytes in hand. It comes before the rest of its zone, so that only one has.
  void interrupt(Reader& reader, const std::string& zone);

  [[nodiscard]] ReadAhead& read_ahead() { return read_ahead_; }

 private:
  void serve();

  Loop& loop_;
  ReadAhead read_ahead_;
  Timer timer_;
  std::map<std::string, boost::intrusive::list<Reader, boost::intrusive::constant_time_size<false>>>
      waiting_;
  std::string last_served_;
};

}  // namespace fifomux
