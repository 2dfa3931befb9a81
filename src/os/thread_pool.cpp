#include "os/thread_pool.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace fifomux {

struct ThreadPool::Shared {
  std::mutex mutex;
  std::condition_variable wake;
  std::deque<std::function<void()>> jobs;
  std::uint64_t begun = 0;
  std::chrono::steady_clock::time_point next_begins;  // at the latest
  int idle = 0;
  int watching = 0;  // idle threads that are timing the running job
  bool closed = false;
};

ThreadPool::ThreadPool() : shared_(std::make_shared<Shared>()) {}

ThreadPool::~ThreadPool() {
  const std::lock_guard lock(shared_->mutex);
  shared_->closed = true;
  shared_->wake.notify_all();
}

void ThreadPool::add_thread(const std::shared_ptr<Shared>& shared) {
  try {
    std::thread(serve, shared).detach();
    ++shared->idle;
  } catch (const std::system_error&) {
    // The jobs wait for a thread that there is, or for the next try.
  }
}

void ThreadPool::run(std::function<void()> job) {
  const std::lock_guard lock(shared_->mutex);
  shared_->jobs.push_back(std::move(job));
  if (shared_->idle == 0) add_thread(shared_);
  if (shared_->jobs.size() == 1) shared_->wake.notify_one();
}

bool ThreadPool::has_queue() const {
  const std::lock_guard lock(shared_->mutex);
  return !shared_->jobs.empty();
}

void ThreadPool::serve(const std::shared_ptr<Shared>& shared) {
  constexpr std::chrono::milliseconds kTimeout{50};
  constexpr int kMostIdle = 2;
  std::unique_lock lock(shared->mutex);
  while (!shared->closed && shared->idle <= kMostIdle) {
    const auto now = std::chrono::steady_clock::now();
    if (shared->jobs.empty()) {
      shared->wake.wait(lock);
    } else if (const auto turn = shared->next_begins; now < turn) {
      ++shared->watching;
      shared->wake.wait_until(lock, turn);
      --shared->watching;
    } else {
      std::function<void()> job = std::move(shared->jobs.front());
      shared->jobs.pop_front();
      const std::uint64_t number = ++shared->begun;
      shared->next_begins = now + kTimeout;
      --shared->idle;
      // Some thread must be there to see it if this job hangs.
      if (!shared->jobs.empty() && shared->watching == 0) {
        shared->idle == 0 ? add_thread(shared) : shared->wake.notify_one();
      }
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      ++shared->idle;
      if (shared->begun == number) shared->next_begins = {};
    }
  }
  --shared->idle;
  shared->wake.notify_one();
}

}  // namespace fifomux
