#pragma once

#include <cstdint>
#include <string>

namespace fifomux {

/// What a receiver has said in the body of its answer.
struct Answer {
  std::uint64_t rejected = 0;  // points, of a request that it took
  std::string message;
};

/// How a sink stands with its receiver.
struct Link {
  enum class State : std::uint8_t {
    kConnecting,
    kUp,
    kStalled,  // the receiver is there, but has taken nothing for `timeout`
    kDown,
    kClosed,
  };

  [[nodiscard]] bool is_failing() const { return state >= State::kStalled; }

  State state = State::kConnecting;
  std::string error;  // while it is failing
};

}  // namespace fifomux
