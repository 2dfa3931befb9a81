#pragma once

#include <string>
#include <string_view>

#include "sink/queue/queue.hpp"

namespace fifomux::test {

/// A queue with a clock, and the two ends that a sink would give it. In these tests a record that
/// begins with "once" must not be repeated.
struct Queued {
  explicit Queued(Duration resend = {}, Queue::Limits limits = {.chunk = 64})
      : queue(ledger, limits) {
    log::set_level(log::Level::kError);
    queue.set_resend(resend);
  }

  void add(std::string_view record, std::uint32_t points = 1, Owner owner = Owner::kHost) {
    queue.tail(now).set_owner(owner);
    const Repeat repeat = record.starts_with("once") ? Repeat::kNever : Repeat::kHarmless;
    queue.tail(now).add(std::string(record) + ';', {points, repeat});
    queue.commit();
  }

  /// As a receiver that takes up to `most` records, and acknowledges them.
  std::string deliver(std::size_t most = SIZE_MAX) {
    std::string bytes;
    for (auto slices = queue.offer(1); !slices.empty() && most > 0; slices = queue.offer(1)) {
      for (Slice& slice : slices) {
        const Slice taken =
            slice.take(static_cast<Records::Index>(std::min<std::size_t>(most, slice.count())));
        if (taken.count() == 0) break;
        most -= taken.count();
        bytes += taken.bytes();
        queue.settle(taken.end_number(), std::nullopt, now);
      }
    }
    if (queue.offered() > queue.settled()) queue.take_back();
    return bytes;
  }

  Instant now = Instant() + std::chrono::hours(1);
  Ledger ledger{"test"};
  Queue queue;
};

}  // namespace fifomux::test
