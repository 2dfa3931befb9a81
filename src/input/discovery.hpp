#pragma once

#include <functional>
#include <memory>

#include "input/scanner.hpp"
#include "os/worker.hpp"

namespace fifomux {

/// Keeps a Scanner at work beside the loop, which it wakes only when something has changed.
class Discovery {
 public:
  /// `scanner` may have scanned already; otherwise its first listings are reported at once.
  Discovery(Loop& loop, std::shared_ptr<Scanner> scanner,
            std::function<void(const Listings&)> callback);
  ~Discovery();

 private:
  struct Stop;

  void watch();

  std::shared_ptr<Scanner> scanner_;
  std::shared_ptr<Stop> stop_;
  std::function<void(const Listings&)> callback_;
  Worker worker_;
};

}  // namespace fifomux
