#include "os/poll.hpp"

#include <algorithm>
#include <cerrno>

namespace fifomux {
namespace {

constexpr std::size_t kMostInOnePoll = 10'240;  // beyond which macOS fails with EINVAL
constexpr std::chrono::milliseconds kLongestPartialWait{50};

int poll_once(std::span<pollfd> entries, std::chrono::milliseconds timeout) {
  return ::poll(entries.data(), static_cast<nfds_t>(entries.size()),
                static_cast<int>(timeout.count()));
}

int poll_in_parts(std::span<pollfd> entries, std::chrono::milliseconds timeout) {
  int ready = 0;
  while (entries.size() > kMostInOnePoll) {
    const std::size_t count = std::min(entries.size() - kMostInOnePoll, kMostInOnePoll);
    const int found = poll_once(entries.last(count), {});
    if (found < 0) return found;
    ready += found;
    entries = entries.first(entries.size() - count);
    timeout = ready > 0 ? std::chrono::milliseconds(0) : std::min(timeout, kLongestPartialWait);
  }
  const int found = poll_once(entries, timeout);
  return found < 0 ? found : ready + found;
}

}  // namespace

int poll_all(std::span<pollfd> entries, std::chrono::milliseconds timeout) {
  const int ready = poll_once(entries, timeout);
  return ready < 0 && errno == EINVAL ? poll_in_parts(entries, timeout) : ready;
}

}  // namespace fifomux
