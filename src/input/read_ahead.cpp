#include "input/read_ahead.hpp"

#include <vector>

#include "input/reader.hpp"
#include "os/loop.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kLongTurn{12};
constexpr Bytes kMostOfOne = kMiB;
constexpr Bytes kMostOfAll = 32 * kMiB;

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

}  // namespace fifomux
