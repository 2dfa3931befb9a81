#include "input/read_scheduler.hpp"

namespace fifomux {
namespace {

// A turn can take twice this: once for FIFOs that are read at once, and once for those that waited.
constexpr std::chrono::milliseconds kZonesSlice{4};

}  // namespace

bool ReadScheduler::must_wait(Reader& reader, const std::string& zone) {
  if (reader.is_linked()) return true;
  if (!waiting_.contains(zone) && std::chrono::steady_clock::now() < end_of_turn()) {
    return false;
  }
  waiting_[zone].push_back(reader);
  timer_.set_no_later_than(loop_.now());
  return true;
}

Instant ReadScheduler::end_of_turn() const { return loop_.now() + kZonesSlice; }

void ReadScheduler::interrupt(Reader& reader, const std::string& zone) {
  reader.unlink();
  waiting_[zone].push_front(reader);
  timer_.set_no_later_than(loop_.now());
}

void ReadScheduler::serve() {
  const Instant end = std::chrono::steady_clock::now() + kZonesSlice;
  while (!waiting_.empty() && std::chrono::steady_clock::now() < end) {
    auto zone = waiting_.upper_bound(last_served_);
    if (zone == waiting_.end()) zone = waiting_.begin();
    last_served_ = zone->first;
    Reader* reader = zone->second.empty() ? nullptr : &zone->second.front();
    if (reader != nullptr) reader->unlink();
    if (zone->second.empty()) waiting_.erase(zone);
    if (reader != nullptr) reader->take_turn(end);
  }
  if (!waiting_.empty()) timer_.set(loop_.now());
}

}  // namespace fifomux
