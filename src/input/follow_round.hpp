#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/follower.hpp"
#include "input/listing.hpp"
#include "input/position_store.hpp"

namespace fifomux {

/// One look at each followed file of a directory. It owns all that it touches, as it may hang.
struct FollowRound {
  struct File {
    std::string name;  // as in the listing
    std::shared_ptr<Follower> follower;
    bool is_saved = false;

    // What came of it.
    Follower::Look look;
    std::optional<FollowPosition> position;  // if that has changed
    int save_error = 0;
  };

  /// Blocks.
  void run();

  std::shared_ptr<const Listing> listing;
  std::shared_ptr<PositionStore> positions;
  std::size_t most_entries = 0;
  Bytes budget = 0;
  std::vector<File> files;  // in the order in which they may use the budget
  Bytes cost = 0;
  std::string last_served;
  std::chrono::microseconds rest{};  // see DirectoryView
};

}  // namespace fifomux
