#include "input/read_scheduler.hpp"

#include <vector>

#include "input/reader.hpp"
#include "os/loop.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kLongTurn{12};
constexpr Bytes kMostOfOne = kMiB;
constexpr Bytes kMostOfAll = 32 * kMiB;

// A turn can take twice this: once for FIFOs that are read at once, and once for those that waited.
constexpr std::chrono::milliseconds kZonesSlice{4};

}  // namespace

ReadAhead::ReadAhead(Loop& loop) : loop_(loop), watch_(loop, [this](short) { catch_up(); }) {}

void ReadAhead::start() {
  if (thread_.joinable() || is_stopped_) return;
  watch_.set(wake_.read_end.get(), POLLIN);
  thread_ = std::thread([this] { run(); });
}

void ReadAhead::stop() {
  is_stopped_ = true;
  if (thread_.joinable()) thread_.join();
}

void ReadAhead::set_member(Fifo& fifo, bool is_member) {
  if (fifo.is_linked() == is_member) return;
  const auto locked = lock();
  is_member ? fifos_.push_back(fifo) : void(fifos_.erase(fifos_.iterator_to(fifo)));
}

void ReadAhead::run() {
  while (!is_stopped_) {
    const unsigned phase = loop_.phase();
    if (phase % 2 == 0) loop_.phase().wait(phase);
    const unsigned before = loop_.phase();
    std::this_thread::sleep_for(kLongTurn);
    if (before % 2 == 1 && loop_.phase() == before) read_all_ready();
  }
}

void ReadAhead::read_all_ready() {
  const auto locked = lock();
  std::vector<pollfd> entries;
  Bytes held = 0;
  for (const Fifo& fifo : fifos_) {
    entries.push_back({fifo.descriptor(), POLLIN, 0});
    held += fifo.ahead.size();
  }
  if (poll_all(entries, {}) <= 0) return;
  for (auto entry = entries.begin(); Fifo & fifo : fifos_) {
    const bool is_ready = (entry++->revents & POLLIN) != 0;
    if (!is_ready || fifo.ahead.size() >= kMostOfOne || held >= kMostOfAll) continue;
    held -= fifo.ahead.size();
    fifo.read_ahead();
    held += fifo.ahead.size();
  }
  [[maybe_unused]] const ssize_t written = ::write(wake_.write_end.get(), "", 1);
}

void ReadAhead::catch_up() {
  read_some(wake_.read_end.get());
  std::vector<Fifo*> behind;
  auto locked = lock();
  for (Fifo& fifo : fifos_) {
    if (!fifo.ahead.empty()) behind.push_back(&fifo);
  }
  locked.unlock();
  for (Fifo* fifo : behind) fifo->catch_up();
}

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
