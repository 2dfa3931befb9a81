#pragma once

#include <poll.h>

#include <chrono>
#include <span>

namespace fifomux {

/// poll(), for any number of descriptors. If they are more than the system takes in one call,
/// only the first ones can end the wait, and so it is kept short: 0 may come before `timeout`.
int poll_all(std::span<pollfd> entries, std::chrono::milliseconds timeout);

}  // namespace fifomux
