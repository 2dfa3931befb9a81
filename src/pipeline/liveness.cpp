#include "pipeline/liveness.hpp"

#include <chrono>
#include <utility>

#include "metric/units.hpp"

namespace fifomux {
namespace {

// A tracer that has run this long has got past what makes it fail at every start.
constexpr std::chrono::seconds kHealthyAfter{10};

}  // namespace

void Liveness::writer_seen() {
  if (writer_ == Writer::kNone) writer_ = Writer::kPresent;
}

void Liveness::writer_left(Instant now) {
  const Writer was = std::exchange(writer_, Writer::kNone);
  if (was == Writer::kRunning) {
    has_vanished_ = true;
    fail(now);
  } else if (was == Writer::kPresent && changes_.add(1, now)) {
    log_.info("its writer has left");
  }
}

void Liveness::tracer_started(const mark::Start& start, Instant now) {
  writer_ = Writer::kRunning;
  started_ = now;
  const bool follows_failure = std::exchange(is_logged_as_failed_, false);
  log_.write(follows_failure ? log::Level::kInfo : log::Level::kDebug,
             "its tracer has started, as process {}", start.pid);
}

void Liveness::tracer_ended(const mark::End& end, Instant now) {
  if (end.cause == mark::End::Cause::kRenewal) return;
  writer_ = Writer::kEnded;
  end_ = end;
  has_vanished_ = has_failed_ = false;
  if (end.is_failure()) return fail(now);
  if (changes_.add(1, now)) log_.info("its tracer {}", last_end());
}

void Liveness::fail(Instant now) {
  has_failed_ = true;
  if (!failures_.add(1, now)) return;
  is_logged_as_failed_ = true;
  log_.warning("its tracer {} ({} so far); see the log of its fifomux-run", last_end(),
               count_text(failures(), "failure"));
}

std::string Liveness::last_end() const {
  if (has_vanished_) return "went with its fifomux-run, which was killed";
  if (!end_) return {};
  return end_->cause == mark::End::Cause::kStop ? "was stopped" : end_->text();
}

void Liveness::note_block(Instant now) {
  last_block_ = now;
  if (writer_ != Writer::kEnded && writer_ != Writer::kNone) has_failed_ = false;
  if (std::exchange(is_logged_as_stale_, false) && !stalls_.behind()) {
    log_.info("it prints again");
  }
}

Instant Liveness::deadline() const {
  const bool is_watched = stale_after_ > Duration::zero() && !is_logged_as_stale_;
  return is_watched ? last_block_ + stale_after_ : Instant::max();
}

void Liveness::advance(Instant now) {
  if (now < deadline()) return;
  is_logged_as_stale_ = true;
  if (!stalls_.add(1, now)) return;
  log_.warning("it is stale, with no block for {}; look at its tracer, or raise --stale-after",
               duration_text(stale_after_));
}

bool Liveness::is_stale(Instant now) const {
  return stale_after_ > Duration::zero() && now - last_block_ >= stale_after_;
}

bool Liveness::is_up(Instant now) const {
  return writer_ != Writer::kNone && writer_ != Writer::kEnded && !is_stale(now);
}

bool Liveness::is_failing(Instant now) const {
  return has_failed_ && (writer_ != Writer::kRunning || now - started_ < kHealthyAfter);
}

}  // namespace fifomux
