#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.hpp"

// The HTTP transport cannot read records or response bodies. A format reads these out of them.

namespace fifomux {

/// What a receiver has said in the body of its response.
struct Answer {
  std::uint64_t rejected = 0;  // points that it rejected, though it took the request
  std::string message;
};

/// What a record is of, in hashes.
struct RecordIdentity {
  std::uint64_t series = 0;  // records that must stay in order have the same
  std::uint64_t metric = 0;
  std::optional<WallTime> time;  // if it is one sample
};

}  // namespace fifomux
