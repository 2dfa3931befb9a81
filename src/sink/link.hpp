#pragma once

#include <cstdint>
#include <string>

namespace fifomux {

/// The state of a sink's connection to its receiver.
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
