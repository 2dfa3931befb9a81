#include "daemon/found_fifos.hpp"

#include "os/fifo.hpp"

namespace fifomux {

FoundFifos::FoundFifos(const Listings& listings, const InputPaths& paths) {
  for (const auto& listing : listings) {
    for (const Listing::Fifo& fifo : listing->fifos) {
      const InputEntry* entry = paths.entry(listing->directory ? listing->root : fifo.name);
      if (entry == nullptr) continue;
      names.push_back({fifo.id, listing->path_of(fifo.name)});
      locations.push_back({listing.get(), &fifo, entry});
    }
  }
}

admission::Limits fifo_limits(const DaemonSettings& settings, std::size_t descriptor_limit) {
  return {.sent_per_zone = settings.zone_fifos,
          .descriptors = admission::descriptor_budget(descriptor_limit, reopening_clears_hangup())};
}

}  // namespace fifomux
