#pragma once

#include <functional>
#include <memory>

namespace fifomux {

/// Runs jobs that may hang, as on a dead mount. They run one at a time, in order, except that one
/// which takes long is left to its thread, and another thread goes on with the rest.
class ThreadPool {
 public:
  ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// Does not wait for a job.
  ~ThreadPool();

  /// `job` may outlive the pool, so it must own all that it touches.
  void run(std::function<void()> job);
  /// Some job has not yet begun.
  [[nodiscard]] bool has_queue() const;

 private:
  struct Shared;

  static void add_thread(const std::shared_ptr<Shared>& shared);
  static void serve(const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_;
};

}  // namespace fifomux
