#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "input/discover/lister.hpp"
#include "os/thread_pool.hpp"
#include "os/worker.hpp"

namespace fifomux {

/// Finds FIFOs and files. A zone decides how long that takes, so it runs beside the loop. A
/// directory that does not answer keeps its last listing, and holds up no other.
class Scanner {
 public:
  /// With `earlier` listings, a FIFO that a limit would now hide is still found.
  explicit Scanner(ScanSettings settings, const Listings& earlier = {});

  /// Reads again the directories that have changed. Returns whether the listings did.
  bool scan();
  [[nodiscard]] const Listings& listings() const { return listings_; }

 private:
  struct Task;
  struct Directory {
    std::shared_ptr<Task> task;
    Lister::Result result;
    std::chrono::steady_clock::time_point asked;
    bool is_busy = false;
    bool hang_is_reported = false;
    bool is_seen = false;
  };

  Directory& ask(const std::string& key, const Listing& blank, std::function<void(Lister&)> list);
  void await_answers();
  void collect(Directory& directory) const;

  std::shared_ptr<const ScanSettings> settings_;
  std::map<std::string, std::vector<std::string>> named_;  // by parent directory
  std::map<std::string, Directory> directories_;
  /// Each job that has been given since the last wait holds this until it is done. The promise is
  /// never kept: its future becomes ready when the last holder lets go.
  std::shared_ptr<std::promise<void>> round_ = std::make_shared<std::promise<void>>();
  bool is_first_ = true;
  Listings listings_;
  ThreadPool pool_;
};

/// Keeps a Scanner at work beside the loop, which it wakes only when something has changed.
class Discovery {
 public:
  /// `scanner` may have scanned already; otherwise its first listings are reported at once.
  Discovery(Loop& loop, std::shared_ptr<Scanner> scanner,
            std::function<void(const Listings&)> callback);

 private:
  void watch();

  std::shared_ptr<Scanner> scanner_;
  std::promise<void> life_;  // never kept: its destruction stops the job
  std::shared_future<void> ended_ = life_.get_future();
  std::function<void(const Listings&)> callback_;
  Worker worker_;
};

}  // namespace fifomux
