#include "input/follow_round.hpp"

#include <chrono>

namespace fifomux {

void FollowRound::run() {
  using Trust = FileShelf::Trust;
  const Fd parent = listing->directory ? Fd() : open_to_search(listing->path);
  const Trust trust = listing->root.empty()   ? Trust::kNamed
                      : listing->zone.empty() ? Trust::kWatched
                                              : Trust::kZone;
  FileShelf shelf(listing->directory ? listing->directory->get() : parent.get(), trust,
                  trust == Trust::kZone ? most_entries : SIZE_MAX - 1);
  for (const File& file : files) file.follower->tell_held(shelf);

  for (File& file : files) {
    file.look.has_more = cost >= budget || shelf.is_spent();
    if (file.look.has_more) continue;
    file.look = file.follower->look(shelf, budget - cost, std::chrono::steady_clock::now());
    cost += file.look.cost;
    last_served = file.name;
    if (file.is_saved && file.look.cost == 0 && file.look.events.empty()) continue;
    // Before the bytes are used, so that a crash can lose rows, but not repeat them.
    file.position = file.follower->position();
    file.save_error = positions->save(listing->path_of(file.name), *file.position);
  }
  rest = shelf.rest();
}

}  // namespace fifomux
