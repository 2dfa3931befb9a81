#pragma once

#include <cstdint>
#include <string>

#include "metric/units.hpp"

// The HTTP transport cannot read records or response bodies. A format reads these out of them.

namespace fifomux {

/// What a receiver has said in the body of its response.
struct Answer {
  std::uint64_t rejected = 0;  // points that it rejected, though it took the request
  std::string message;
};

/// The series and the time of a record, by which refused records are recognised.
struct RecordIdentity {
  std::uint64_t series = 0;  // a hash
  WallTime time;
};

}  // namespace fifomux
