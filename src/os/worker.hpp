#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "os/loop.hpp"
#include "os/thread_pool.hpp"

namespace fifomux {

/// A thread for what must block. Each job reports back through the loop.
class Worker {
 public:
  using Report = std::function<void()>;
  /// Runs on the thread, and may outlive the worker, so it must own all that it touches. The
  /// report that it returns runs in the loop, unless the worker is gone by then.
  using Job = std::function<Report()>;

  enum class Order : bool {
    kStrict,
    kAny,  // see ThreadPool
  };

  explicit Worker(Loop& loop, Order order = Order::kStrict);
  /// Does not wait for a job: it may be stuck for good.
  ~Worker();

  void run(Job job);
  /// Runs the reports that are ready now, rather than in the loop's next turn.
  void collect();
  /// No job or report is outstanding.
  [[nodiscard]] bool idle() const { return outstanding_ == 0; }

 private:
  struct Shared;

  static void serve(const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
  std::unique_ptr<ThreadPool> pool_;  // in place of the thread, under kAny
  Watch watch_;
  std::size_t outstanding_ = 0;
};

}  // namespace fifomux
