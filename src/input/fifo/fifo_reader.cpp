#include "input/fifo/fifo_reader.hpp"

#include <fcntl.h>

#include <utility>
#include <vector>

#include "os/fifo.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// A read of this size, a quarter of the smallest pipe, has the FIFO served promptly for kBusyFor.
constexpr std::size_t kBusySize = 4096;
constexpr auto kBusyFor = 30s;
// A read of this size gets the FIFO a larger pipe. A user's pipes share 64 MiB, and past that all
// new ones shrink, so only a few are enlarged.
constexpr std::size_t kNearlyFull = std::size_t{32} * 1024;
constexpr int kLargePipe = 256 * 1024;
constexpr unsigned kMostLargePipes = 64;

unsigned large_pipes = 0;

}  // namespace

Fd FifoPlace::open(int access) const {
  return directory ? open_fifo(directory->get(), name, Links::kRefuse, id, access)
                   : open_fifo(AT_FDCWD, name, Links::kFollow, id, access);
}

FifoReader::FifoReader(Loop& loop, ReadScheduler& scheduler, FifoPlace place, LockedFifo fifo,
                       ByteReceiver& receiver)
    : loop_(loop),
      scheduler_(scheduler),
      place_(std::move(place)),
      fd_(std::move(fifo.fd)),
      lock_(std::move(fifo.lock)),
      receiver_(&receiver),
      watch_(
          loop, [this](short revents) { on_ready(revents); }, Pace::kBatched),
      read_timer_(
          loop, [this] { on_ready(0); }, Pace::kBatched) {
  watch_.set(fd_.get(), POLLIN);
}

FifoReader::~FifoReader() {
  scheduler_.read_ahead().set_member(*this, false);
  large_pipes -= enlarged_ ? 1 : 0;
}

void FifoReader::set_zone(std::string zone) {
  zone_ = std::move(zone);
  scheduler_.read_ahead().set_member(*this, zone_.empty());
}

bool FifoReader::has_backlog() const {
  pollfd entry{fd_.get(), POLLIN, 0};
  return ::poll(&entry, 1, 0) > 0 && (entry.revents & POLLIN) != 0;
}

void FifoReader::note_size(std::size_t size) {
  if (size >= kBusySize) busy_until_ = loop_.now() + kBusyFor;
  watch_.set_pace(loop_.now() < busy_until_ ? Pace::kPrompt : Pace::kBatched);
  if (size >= kNearlyFull && large_pipes < kMostLargePipes &&
      !std::exchange(tried_enlarging_, true)) {
    enlarged_ = enlarge_pipe(fd_.get(), kLargePipe);
    large_pipes += enlarged_ ? 1 : 0;
  }
}

void FifoReader::watch_for_hangup() {
  if (has_writer_ && !poll_reports_hangup()) read_timer_.set_after(kReadEvery);
}

/// Keeps what the receiver has no time for. Only a zone's turn ever ends.
void FifoReader::pass_on(std::string_view bytes, Instant until) {
  const std::size_t left = receiver_->receive(bytes, takes_turns() ? until : Instant::max());
  if (left == 0) return;
  rest_ = bytes.substr(bytes.size() - left);
  watch_.stop();
  receiver_->set_held_up(true);
  scheduler_.interrupt(*this, zone_);
}

void FifoReader::finish_read(Instant until) {
  if (rest_.empty()) return;
  receiver_->set_held_up(false);
  pass_on(std::exchange(rest_, {}), until);
}

std::optional<std::string_view> FifoReader::read_pipe(std::span<char> buffer) {
  // Set beforehand, because we may be killed with the bytes in hand.
  const bool was_mid_line = mid_line_ != nullptr && mid_line_->exchange(true);
  const auto bytes = read_some(fd_.get(), buffer);
  if (mid_line_ != nullptr) {
    *mid_line_ = bytes ? !bytes->empty() && !bytes->ends_with('\n') : was_mid_line;
  }
  return bytes;
}

void FifoReader::read_ahead() {
  static std::vector<char> buffer(kReadSize);
  ahead += read_pipe(buffer).value_or("");
}

FifoReader::Outcome FifoReader::read(Instant until) {
  finish_read(until);
  if (!rest_.empty()) return Outcome::kFull;
  auto lock = scheduler_.read_ahead().lock();
  const std::string early = std::exchange(ahead, {});
  const auto bytes = early.empty() ? read_pipe() : early;
  lock.unlock();
  if (!bytes && would_block()) {
    has_writer_ |= !own_writer_;
    if (has_writer_) receiver_->writer_seen();
    watch_for_hangup();
    return Outcome::kNone;
  }
  if (!bytes || bytes->empty()) {
    if (std::exchange(has_writer_, false)) receiver_->end_of_writer();
    return Outcome::kHungUp;
  }
  own_writer_.reset();
  has_writer_ = true;
  watch_for_hangup();
  note_size(bytes->size());
  pass_on(*bytes, until);
  return bytes->size() >= kReadSize || !rest_.empty() ? Outcome::kFull : Outcome::kSome;
}

void FifoReader::on_ready(short revents) {
  if (!takes_turns() || !scheduler_.must_wait(*this, zone_)) {
    return serve((revents & POLLHUP) != 0, scheduler_.end_of_turn());
  }
  watch_.stop();
  receiver_->set_held_up(true);
}

void FifoReader::take_turn(Instant until) {
  receiver_->set_held_up(false);
  if (rest_.empty()) return serve(/*hung_up=*/true, until);  // it may have hung up while it waited
  finish_read(until);
  if (rest_.empty()) read_timer_.set(loop_.now());
}

void FifoReader::serve(bool hung_up, Instant until) {
  // The next writer would hide a hang-up, so it is confirmed at once.
  Outcome outcome = read(until);
  if (outcome == Outcome::kSome && (hung_up || hang_up_unsure_ || !reopening_clears_hangup())) {
    outcome = read(until);
  }
  if (outcome == Outcome::kHungUp) return await_writer();
  if (outcome == Outcome::kNone) hang_up_unsure_ = false;
  if (!watch_.active() && rest_.empty()) watch_.set(fd_.get(), POLLIN);
}

void FifoReader::await_writer() {
  watch_.stop();
  if (is_retired()) return finished_();
  hang_up_unsure_ = true;
  if (Fd fresh = reopening_clears_hangup() ? place_.open(O_RDONLY) : Fd()) {
    mark_as_read(fresh.get());
    const auto lock = scheduler_.read_ahead().lock();
    fd_ = std::move(fresh);
  } else if (own_writer_ = place_.open(O_WRONLY); !own_writer_) {
    return read_timer_.set_after(kReadEvery);
  }
  watch_.set(fd_.get(), POLLIN);
}

bool FifoReader::drain(Instant until) {
  constexpr std::size_t kLargestPipe = 1024 * std::size_t{1024};
  constexpr int kReadsInLargestPipe = kLargestPipe / kReadSize + 1;
  Outcome outcome = Outcome::kSome;
  for (int reads = 0; reads < kReadsInLargestPipe && outcome <= Outcome::kSome; ++reads) {
    if (takes_turns() && std::chrono::steady_clock::now() >= until) break;
    outcome = read(until);
  }
  return outcome != Outcome::kHungUp && !own_writer_;
}

void FifoReader::check_for_writer() {
  has_writer_ = true;
  read_timer_.set(loop_.now());
}

void FifoReader::look_for_writer() {
  if (has_writer_ || Reader::is_linked() || is_retired()) return;
  const bool had_own_writer = static_cast<bool>(std::exchange(own_writer_, {}));
  if (read(loop_.now()) == Outcome::kHungUp && had_own_writer) await_writer();
}

void FifoReader::move_to(FifoPlace place) {
  place_ = std::move(place);
  // It may have given up just as it got its name back.
  if (std::exchange(finished_, nullptr)) read_timer_.set(loop_.now());
}

void FifoReader::retire(std::function<void()> finished) {
  finished_ = std::move(finished);
  place_.directory.reset();
  own_writer_.reset();
  hang_up_unsure_ = true;
  read_timer_.set(loop_.now());
}

}  // namespace fifomux
