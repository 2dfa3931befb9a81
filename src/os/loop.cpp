#include "os/loop.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "os/fd.hpp"

#include "os/log.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

// A pass over this many FIFOs costs about as much as the wake-up itself.
constexpr std::size_t kFewFifos = 32;
// A rest is this many times as long as the pass before it took.
constexpr int kRestPerCost = 400;
// A block can be delayed by two rests: one before it is read, and one after its `settle` has run
// out. With rests no longer than this, the delay stays under 100 ms at the default `settle`.
constexpr auto kLongestRest = 62ms;
// With very many FIFOs that would leave the loop too busy, so a rest is at least this many times
// as long as its pass, up to kLongestRestOfAll.
constexpr int kLeastRestPerCost = 60;
constexpr auto kLongestRestOfAll = 150ms;

std::chrono::nanoseconds rest_after(std::chrono::nanoseconds cost) {
  using Span = std::chrono::nanoseconds;
  return std::min<Span>(cost * kRestPerCost, std::clamp<Span>(cost * kLeastRestPerCost,
                                                              kLongestRest, kLongestRestOfAll));
}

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

// Never closed: a signal may come at any time, even during exit.
const Pipe& signal_pipe() {
  static const auto* const pipe = new Pipe;
  return *pipe;
}

void note_signal(int number) {
  const int error = errno;
  const auto byte = static_cast<char>(number);
  [[maybe_unused]] const ssize_t written = ::write(signal_pipe().write_end.get(), &byte, 1);
  errno = error;
}

void handle_signal(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(number, &action, nullptr);
}

}  // namespace

void Watch::set(int fd, short events) {
  if (active()) {
    loop_.fds_[slot_] = {fd, events, 0};
  } else {
    loop_.add(*this, {fd, events, 0});
  }
}

void Watch::set_pace(Pace pace) {
  if (std::exchange(pace_, pace) == pace || !active()) return;
  loop_.swap_slots(slot_, pace == Pace::kPrompt ? loop_.prompt_count_++ : --loop_.prompt_count_);
}

void Watch::stop() {
  if (active()) loop_.remove(*this);
}

void Timer::set(Instant when) {
  stop();
  // Never within the current turn, or a callback that sets its own timer could spin.
  when_ = std::max(when, loop_.now() + 1ns);
  Queue& queue = loop_.timers(pace_);
  queue.insert(queue.end(), *this);
}

void Timer::set_after(std::chrono::nanoseconds delay) { set(loop_.now() + delay); }

void Timer::set_no_later_than(Instant when) {
  if (!active() || when < when_) set(when);
}

void Timer::stop() {
  if (active()) loop_.timers(pace_).erase(Queue::s_iterator_to(*this));
}

void Loop::swap_slots(std::size_t a, std::size_t b) {
  std::swap(fds_[a], fds_[b]);
  std::swap(watches_[a], watches_[b]);
  watches_[a]->slot_ = a;
  watches_[b]->slot_ = b;
}

void Loop::add(Watch& watch, pollfd entry) {
  watch.slot_ = fds_.size();
  fds_.push_back(entry);
  watches_.push_back(&watch);
  if (watch.pace_ == Pace::kPrompt) swap_slots(watch.slot_, prompt_count_++);
}

void Loop::remove(Watch& watch) {
  if (watch.slot_ < prompt_count_) swap_slots(watch.slot_, --prompt_count_);
  swap_slots(watch.slot_, fds_.size() - 1);
  fds_.pop_back();
  watches_.pop_back();
  if (watch.ready_slot_ != Watch::kNone) ready_[watch.ready_slot_].first = nullptr;
  watch.slot_ = watch.ready_slot_ = Watch::kNone;
}

Instant Loop::next_timer(Pace pace) {
  return timers(pace).empty() ? Instant::max() : timers(pace).begin()->when_;
}

int Loop::wait(std::size_t count, Instant until) {
  const auto delay = std::chrono::ceil<std::chrono::milliseconds>(
      std::clamp<std::chrono::nanoseconds>(until - steady_clock::now(), 0ns, 1h));
  ++phase_;
  const int ready = poll_all({fds_.data(), count}, delay);
  const int error = errno;
  ++phase_;
  phase_.notify_one();
  if (ready < 0 && error != EINTR && error != EAGAIN && error != ENOMEM) {
    throw std::system_error(error, std::generic_category(), "poll");
  }
  if (const auto step = clock_.set(read_clocks())) {
    log::warning(
        "the clock was set {} by {} a minute ago, and times now follow it; points may overwrite "
        "others, or be refused",
        *step < Duration::zero() ? "back" : "forward",
        duration_text(std::chrono::round<std::chrono::seconds>(std::chrono::abs(*step))));
  }
  return ready;
}

Moment Loop::read_clocks() {
  return {std::chrono::floor<Duration>(std::chrono::system_clock::now()), steady_clock::now()};
}

int Loop::pass_over_all() {
  const Instant until = std::min(next_timer(Pace::kPrompt), next_timer(Pace::kBatched));
  if (fds_.size() - prompt_count_ <= kFewFifos) return wait(fds_.size(), until);

  // A poll() that does not wait can be timed, and is cheaper: it joins no wait queues.
  const Instant start = steady_clock::now();
  int ready = wait(fds_.size(), start);
  // Being preempted can only make a pass seem dearer, so the estimate rises slowly.
  pass_cost_ = std::min<std::chrono::nanoseconds>(now() - start, pass_cost_ * 2 + 10us);
  if (ready == 0 && until > now()) ready = wait(fds_.size(), until);
  next_pass_ = now() + rest_after(pass_cost_);
  return ready;
}

void Loop::dispatch(std::size_t count, int ready) {
  // Callbacks reorder the set, so the ready ones are listed first.
  ready_.clear();
  for (std::size_t slot = 0; slot < count && std::cmp_less(ready_.size(), ready); ++slot) {
    if (fds_[slot].revents == 0) continue;
    watches_[slot]->ready_slot_ = ready_.size();
    ready_.emplace_back(watches_[slot], fds_[slot].revents);
  }
  for (const auto& [watch, revents] : ready_) {
    if (watch == nullptr) continue;
    watch->ready_slot_ = Watch::kNone;
    watch->callback_(revents);
  }
}

void Loop::fire(Pace pace) {
  while (next_timer(pace) <= now()) {
    Timer& timer = *timers(pace).begin();
    timer.stop();
    timer.callback_();
  }
}

void Loop::turn() {
  const bool resting = now() < next_pass_;
  const std::size_t count = resting ? prompt_count_ : fds_.size();
  const int ready =
      resting ? wait(count, std::min(next_pass_, next_timer(Pace::kPrompt))) : pass_over_all();
  if (ready < 0) return;
  dispatch(count, ready);
  if (!resting) fire(Pace::kBatched);
  fire(Pace::kPrompt);
}

int poll_all(std::span<pollfd> entries, std::chrono::milliseconds timeout) {
  const int ready = poll_once(entries, timeout);
  return ready < 0 && errno == EINVAL ? poll_in_parts(entries, timeout) : ready;
}

Signals::Signals(Loop& loop, std::initializer_list<int> numbers, std::function<void(int)> callback)
    : watch_(loop, [callback = std::move(callback)](short) {
        char number = 0;
        while (::read(signal_pipe().read_end.get(), &number, 1) == 1) callback(number);
      }) {
  watch_.set(signal_pipe().read_end.get(), POLLIN);
  for (const int number : numbers) handle_signal(number, note_signal);
  for (const int number : {SIGPIPE, SIGXFSZ}) handle_signal(number, SIG_IGN);
}

}  // namespace fifomux
