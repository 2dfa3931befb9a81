#include "sink/transport/batcher.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace fifomux {

void Batcher::take_offer(Bytes enough) {
  for (Slice& slice : queue_.offer(enough)) {
    const Lane lane = slice.repeat() == Repeat::kNever ? Lane::kUnrepeatable : Lane::kMain;
    parts_.push_back({std::move(slice), lane});
  }
}

void Batcher::set_apart(const std::function<bool(std::string_view)>& is_suspect) {
  for (auto part = parts_.begin(); part != parts_.end();) {
    Slice& slice = part->slice;
    const bool is_movable = part->lane == Lane::kMain && part->state == State::kWaiting;
    for (Records::Index at = slice.first; is_movable && at < slice.end; ++at) {
      if (!is_suspect(slice.records->bytes(at, at + 1))) continue;
      if (at > slice.first) parts_.insert(part, {slice.take(at - slice.first), Lane::kMain});
      parts_.insert(part, {slice.take(1), Lane::kSuspect});
    }
    part = slice.count() == 0 ? parts_.erase(part) : std::next(part);
  }
}

Batcher::Lane Batcher::next_lane() const {
  Lane lane = Lane::kUnrepeatable;
  for (const Part& part : parts_) {
    if (part.state == State::kWaiting) lane = std::min(lane, part.lane);
  }
  return lane;
}

Batcher::Batch Batcher::post(Limits limits, std::string& body) {
  Batch batch{next_lane()};
  for (auto part = parts_.begin(); part != parts_.end() && body.size() < limits.size; ++part) {
    if (part->state != State::kWaiting || part->lane != batch.lane) continue;
    const RecordNumber number = part->slice.first_number();
    if (batch.records == 0) batch.first = number;
    const std::uint64_t before_boundary = batch.first < limits.boundary
                                              ? limits.boundary - std::min(number, limits.boundary)
                                              : UINT64_MAX;
    const auto fitting =
        std::min<std::uint64_t>({part->slice.count_within(limits.size - body.size()),
                                 limits.records - batch.records, before_boundary});
    const auto count =
        static_cast<Records::Index>(std::max<std::uint64_t>(fitting, batch.records == 0 ? 1 : 0));
    if (count == 0) break;
    if (count < part->slice.count()) {
      part = parts_.insert(part, {part->slice.take(count), batch.lane});
    }
    part->state = State::kPosted;
    body += part->slice.bytes();
    batch.records += count;
    batch.end = part->slice.end_number();
  }
  batch.size = body.size();
  return batch;
}

void Batcher::for_each_posted(const std::function<void(std::string_view)>& visit) const {
  for (const Part& part : parts_) {
    const Slice& slice = part.slice;
    for (Records::Index at = slice.first; part.state == State::kPosted && at < slice.end; ++at) {
      visit(slice.records->bytes(at, at + 1));
    }
  }
}

std::uint64_t Batcher::finish_posted(std::optional<Drop> lost, Instant now) {
  std::uint64_t points = 0;
  for (Part& part : parts_) {
    if (part.state != State::kPosted) continue;
    part.state = State::kDone;
    part.lost = lost;
    points += std::uint64_t{part.slice.count()} *
              part.slice.records->run_of(part.slice.first).kind.points;
  }
  queue_.note_progress(now);
  settle_front(now);
  return points;
}

bool Batcher::has_done_parts() const {
  return std::ranges::count(parts_, State::kDone, &Part::state) > 0;
}

void Batcher::settle_front(Instant now) {
  for (; !parts_.empty() && parts_.front().state == State::kDone; parts_.pop_front()) {
    queue_.settle(parts_.front().slice.end_number(), parts_.front().lost, now);
  }
}

void Batcher::end_request() {
  for (Part& part : parts_) {
    if (part.state == State::kPosted) part.state = State::kWaiting;
  }
  if (has_done_parts()) return;
  parts_.clear();
  queue_.take_back();
}

void Batcher::give_back(std::optional<Drop> lost, Instant now) {
  // If the receiver has taken some parts out of order, settle all here, or the queue would count
  // those as lost with the rest. Otherwise leave it to the queue, which may have the rest on disk.
  const bool must_settle = lost && has_done_parts();
  for (Part& part : parts_) {
    if (must_settle && part.state != State::kDone) {
      part = {part.slice, part.lane, State::kDone, lost};
    }
  }
  settle_front(now);
  parts_.clear();
  queue_.take_back();
}

}  // namespace fifomux
