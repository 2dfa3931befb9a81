#include "sink/transport.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {

void Transport::went_up() {
  if (std::exchange(link_.state, Link::State::kUp) == Link::State::kUp) return;
  log::write(std::exchange(outage_logged_, false) ? log::Level::kInfo : log::Level::kDebug,
             outbox_.ledger().name() + ": connected");
}

void Transport::went_down(std::string error) {
  const bool is_news = link_.state != Link::State::kDown || error != link_.last_error;
  link_ = {Link::State::kDown, std::move(error)};
  if (!is_news) return;
  // A receiver that flaps must not fill the log, but its first few falls are all told.
  constexpr std::uint64_t kAlwaysTold = 5;
  if (!outages_.add(1, std::chrono::steady_clock::now()) && outages_.total() > kAlwaysTold) return;
  outage_logged_ = true;
  log::warning("{}: {}; queueing, and trying again", outbox_.ledger().name(), link_.last_error);
}

Duration Transport::back_off() {
  constexpr Duration kFirst{100};
  constexpr unsigned kMostDoublings = 5;
  const Duration longest = kFirst * (1 << std::min(failures_++, kMostDoublings));
  return Duration(std::uniform_int_distribution(longest.count() / 2, longest.count())(random_));
}

}  // namespace fifomux
