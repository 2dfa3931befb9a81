#include "input/follow_round.hpp"

#include <chrono>

namespace fifomux {

void FollowRound::run() {
  using Trust = DirectoryView::Trust;
  const Fd parent = listing->directory ? Fd() : open_to_search(listing->path);
  const Trust trust = listing->root.empty()   ? Trust::kNamed
                      : listing->zone.empty() ? Trust::kWatched
                                              : Trust::kZone;
  DirectoryView directory(listing->directory ? listing->directory->get() : parent.get(), trust,
                          trust == Trust::kZone ? most_entries : SIZE_MAX - 1);
  for (const File& file : files) file.follower->declare_open_files(directory);

  for (File& file : files) {
    file.look.has_more = cost >= budget || directory.is_over_budget();
    if (file.look.has_more) continue;
    file.look = file.follower->look(directory, budget - cost, std::chrono::steady_clock::now());
    cost += file.look.cost;
    last_served = file.name;
    if (file.is_saved && file.look.cost == 0 && file.look.events.empty()) continue;
    // Before the bytes are used, so that a crash can lose rows, but not repeat them.
    file.position = file.follower->position();
    file.save_error = positions->save(listing->path_of(file.name), *file.position);
  }
  rest = directory.rest();
}

}  // namespace fifomux
