#include "sink/transport/transport.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {

void Transport::went_up() {
  if (link_.state == Link::State::kUp) return;
  const bool was_stalled = std::exchange(link_, {Link::State::kUp}).state == Link::State::kStalled;
  log::write(std::exchange(outage_logged_, false) ? log::Level::kInfo : log::Level::kDebug,
             ledger_.name() + (was_stalled ? ": the receiver takes points again" : ": connected"));
}

void Transport::fail(Link link, const char* consequence) {
  if (link.state == link_.state && link.error == link_.error) return;
  link_ = std::move(link);
  // A receiver that flaps must not fill the log, but its first few outages are all logged.
  constexpr std::uint64_t kAlwaysLogged = 5;
  if (!outages_.add(1, loop_.now()) && outages_.total() > kAlwaysLogged) return;
  outage_logged_ = true;
  log::warning("{}: {}; {}", ledger_.name(), link_.error, consequence);
}

void Transport::went_down(std::string error) {
  fail({Link::State::kDown, std::move(error)}, "queueing, and trying again");
}

void Transport::refuses_everything(std::string error) {
  fail({Link::State::kDown, std::move(error)}, "what it refuses is lost");
}

void Transport::stalled(Duration timeout) {
  fail({Link::State::kStalled, "the receiver has taken nothing for " + duration_text(timeout)},
       "queueing, and waiting for it");
}

Duration Transport::back_off() {
  constexpr Duration kFirst{100};
  constexpr unsigned kMostDoublings = 5;
  const Duration longest = kFirst * (1 << std::min(failures_++, kMostDoublings));
  return Duration(std::uniform_int_distribution(longest.count() / 2, longest.count())(random_));
}

}  // namespace fifomux
