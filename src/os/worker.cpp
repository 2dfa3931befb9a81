#include "os/worker.hpp"

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "os/fd.hpp"

namespace fifomux {

struct Worker::Shared {
  void do_job(Job job) {
    Report report = std::exchange(job, nullptr)();
    std::unique_lock lock(mutex);
    const bool first = reports.empty();
    reports.push_back(std::move(report));
    lock.unlock();
    if (first) write_all(wake_pipe.write_end.get(), "!");
  }

  std::mutex mutex;
  std::condition_variable wake;
  std::deque<Job> jobs;
  std::vector<Report> reports;
  bool closed = false;
  Pipe wake_pipe;
};

Worker::Worker(Loop& loop, Order order)
    : shared_(std::make_shared<Shared>()), watch_(loop, [this](short) {
        std::array<char, 256> bytes;
        if (::read(shared_->wake_pipe.read_end.get(), bytes.data(), bytes.size()) > 0) collect();
      }) {
  if (order == Order::kAny) {
    pool_ = std::make_unique<ThreadPool>();
  } else {
    thread_ = std::thread(serve, shared_);
  }
  watch_.set(shared_->wake_pipe.read_end.get(), POLLIN);
}

Worker::~Worker() {
  if (pool_) return;
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->closed = true;
  }
  shared_->wake.notify_one();
  if (idle()) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void Worker::run(Job job) {
  ++outstanding_;
  if (pool_) {
    return pool_->run(
        [shared = shared_, own = std::move(job)]() mutable { shared->do_job(std::move(own)); });
  }
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->jobs.push_back(std::move(job));
  }
  shared_->wake.notify_one();
}

void Worker::serve(const std::shared_ptr<Shared>& shared) {
  for (;;) {
    std::unique_lock lock(shared->mutex);
    shared->wake.wait(lock, [&] { return shared->closed || !shared->jobs.empty(); });
    if (shared->closed) return;
    Job job = std::move(shared->jobs.front());
    shared->jobs.pop_front();
    lock.unlock();
    shared->do_job(std::move(job));
  }
}

void Worker::collect() {
  std::vector<Report> reports;
  {
    const std::lock_guard lock(shared_->mutex);
    reports.swap(shared_->reports);
  }
  for (const Report& report : reports) {
    --outstanding_;
    if (report) report();
  }
}

}  // namespace fifomux
