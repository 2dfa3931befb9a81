#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "daemon/admission.hpp"
#include "daemon/input_paths.hpp"
#include "input/fifo_reader.hpp"
#include "input/scanner.hpp"

namespace fifomux {

/// Where a scan found one name of a FIFO. It points into the listings and the configuration.
struct FifoLocation {
  const Listing* listing;
  const Listing::Fifo* fifo;
  const InputEntry* entry;

  [[nodiscard]] FifoPlace place() const { return {listing->directory, fifo->name, fifo->id}; }
};

/// The names in some listings that belong to a configured input. One index serves both lists.
struct FoundFifos {
  FoundFifos(const Listings& listings, const InputPaths& paths);

  std::vector<admission::Name> names;
  std::vector<FifoLocation> locations;
};

/// The limits that these settings and this system put on FIFOs.
admission::Limits fifo_limits(const DaemonSettings& settings, std::size_t descriptor_limit);

}  // namespace fifomux
