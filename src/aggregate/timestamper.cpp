#include "aggregate/timestamper.hpp"

#include <algorithm>
#include <cstdint>

namespace fifomux {
namespace {

using namespace std::chrono_literals;

}  // namespace

Timestamper::Timestamper(AggregateContext& context, Catalog& catalog, const Window& window)
    : context_(context),
      catalog_(catalog),
      window_(window),
      taken_(context.inherited),
      forgotten_until_(taken_.last()) {}

bool Timestamper::can_share(Timestamp time) const {
  // The table cannot tell if a series was forgotten meanwhile, or is yet to be added, or if a sink
  // gives two values of a tag the same name.
  const bool is_unsure =
      time <= forgotten_until_ || has_late_series_ || !catalog_.tag_names().empty();
  if (is_unsure && context_.settings.same_second != SameSecond::kShare) return false;
  return std::ranges::none_of(window_.series(), [&](SeriesId id) {
    return catalog_.table.last_sent()[id] >= SeriesTable::second_of(time);
  });
}

/// The first time from `time` on at which the window overwrites nothing.
Timestamp Timestamper::free_time(Timestamp time) const {
  if (context_.settings.same_second == SameSecond::kShare) return time;
  return context_.inherited.first_free(
      taken_.has(time) && !can_share(time) ? taken_.first_free(time) : time);
}

/// When to send a window with this time. That of a live input goes as its second begins. That of a
/// file, or with a printed time, goes as its second ends, so that it has all that second's blocks.
Timestamp Timestamper::due_time(Timestamp time) const {
  const WindowSettings& settings = context_.settings;
  const bool is_prompt = settings.live && settings.clock == Clock::kNow;
  return is_prompt || settings.interval != Duration::zero() ? time : time + 1s;
}

/// When to send it if no more blocks come. The first window of chunks after a cut waits longer, to
/// be closed by a block: the next one is then a whole window later.
Timestamp Timestamper::deadline(Timestamp time) const {
  const bool follows_cut = context_.settings.chunks > 1 && context_.inherited.has(time - 1s);
  return due_time(time) + (follows_cut ? context_.inherited.window_length() : 0s);
}

void Timestamper::wait_for(Timestamp time) {
  waits_for_ = time;
  context_.next_due = std::min(context_.next_due.value_or(Timestamp::max()), deadline(time));
}

std::optional<Timestamp> Timestamper::time_of_closed(Timestamp time, bool needs_room) {
  const WindowSettings& settings = context_.settings;
  const Timestamp free = free_time(time);
  const auto lead = free - time;
  if (settings.same_second == SameSecond::kMerge && due_time(free) > time) {
    if (needs_room && lead <= (settings.live ? kSmallClockStep : kLongestLead)) return free;
    wait_for(free);
    return std::nullopt;
  }
  if (lead > kSmallClockStep) context_.receiver.warn(Warning::kSameSecond, 1);
  return lead > kLongestLead ? free - 1s : free;
}

std::optional<Timestamp> Timestamper::time_if_due(Timestamp now) {
  if (!waits_for_) return std::nullopt;
  const Timestamp time = *waits_for_;
  const bool clock_went_back = now < time && !taken_.has(now) && !context_.inherited.has(now);
  if (clock_went_back) return now;
  if (now >= deadline(time)) return time;
  wait_for(time);
  return std::nullopt;
}

Timestamp Timestamper::time_of_cut(Timestamp time, std::chrono::seconds length) const {
  // A receiver may keep only one point per `length`. So this window gets the time that it would
  // have had if it had been whole.
  if (taken_.last() == last_time_) time = std::clamp(last_time_ + length, time, time + length);
  return free_time(time);
}

void Timestamper::reserve_after_cut(std::chrono::seconds length) {
  if (length <= 1s) return;
  context_.taken.take(last_time_ + length - 1s, context_.this_second());
  context_.taken.set_window_length(length);
}

void Timestamper::note_sent(Timestamp time, std::span<const SeriesId> forgotten) {
  std::uint32_t latest = 0;
  for (const SeriesId id : forgotten) latest = std::max(latest, catalog_.table.last_sent()[id]);
  forgotten_until_ = std::max(forgotten_until_, Timestamp(std::chrono::seconds(latest)));
  last_time_ = time;
  taken_.take(time, context_.this_second());
  context_.taken.take(time, context_.this_second());
}

void Timestamper::keep_clear_of(const TakenSeconds& taken) {
  taken_ = taken;
  forgotten_until_ = taken.last();
}

}  // namespace fifomux
