#pragma once

#include <cstdint>
#include <string>

namespace fifomux {

/// What a receiver has said in the body of its response, which only its format can read.
struct Answer {
  std::uint64_t rejected = 0;  // points that it rejected, though it took the request
  std::string message;
};

}  // namespace fifomux
