#pragma once

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <mutex>
#include <string>
#include <thread>

#include "os/fd.hpp"
#include "os/loop.hpp"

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

}  // namespace fifomux
