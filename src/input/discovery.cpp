#include "input/discovery.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kScanEvery{200};

}  // namespace

struct Discovery::Stop {
  std::mutex mutex;
  std::condition_variable changed;
  bool asked = false;

  /// Returns false if it is time to stop.
  bool sleep() {
    std::unique_lock lock(mutex);
    return !changed.wait_for(lock, kScanEvery, [this] { return asked; });
  }
};

Discovery::Discovery(Loop& loop, std::shared_ptr<Scanner> scanner,
                     std::function<void(const Listings&)> callback)
    : scanner_(std::move(scanner)),
      stop_(std::make_shared<Stop>()),
      callback_(std::move(callback)),
      worker_(loop) {
  watch();
}

Discovery::~Discovery() {
  const std::lock_guard lock(stop_->mutex);
  stop_->asked = true;
  stop_->changed.notify_one();
}

void Discovery::watch() {
  worker_.run([this, scanner = scanner_, stop = stop_]() -> Worker::Report {
    bool wait = !scanner->listings().empty();
    do {
      if (std::exchange(wait, true) && !stop->sleep()) return nullptr;
    } while (!scanner->scan());
    return [this] {
      callback_(scanner_->listings());
      watch();
    };
  });
}

}  // namespace fifomux
