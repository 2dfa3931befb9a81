#include "pipeline/liveness.hpp"

#include <chrono>
#include <utility>

namespace fifomux {
namespace {

// A tracer that has run this long has got past what makes it fail at every start.
constexpr std::chrono::seconds kHealthyAfter{10};

}  // namespace

/// A new tracer does not inherit the last one's complaint, but has to show that it works.
void Liveness::begin_trial(Instant now) {
  has_failed_ |= !complaint_.empty();
  complaint_.clear();
  has_rows_ = false;
  started_ = now;
}

void Liveness::writer_seen(Instant now) {
  if (writer_ != Writer::kNone) return;
  begin_trial(now);
  writer_ = Writer::kPresent;
}

void Liveness::writer_left(Instant now) {
  has_failed_ &= is_failing(now);
  const Writer was = std::exchange(writer_, Writer::kNone);
  if (was == Writer::kRunning) {
    has_vanished_ = true;
    fail(now);
  } else if (was == Writer::kPresent && changes_.add(1, now)) {
    log_.info("its writer has left");
  }
}

void Liveness::tracer_started(const mark::Start& start, Instant now) {
  begin_trial(now);
  writer_ = Writer::kRunning;
  const bool follows_failure = std::exchange(is_logged_as_failed_, false);
  log_.write(follows_failure ? log::Level::kInfo : log::Level::kDebug,
             "its tracer has started, as process {}", start.pid);
}

void Liveness::tracer_ended(const mark::End& end, Instant now) {
  if (end.cause == mark::End::Cause::kRenewal) return;
  writer_ = Writer::kEnded;
  end_ = end;
  has_vanished_ = has_failed_ = false;
  if (end.cause == mark::End::Cause::kStop) complaint_.clear();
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

void Liveness::tracer_complained(std::string_view words) {
  constexpr std::size_t kLongest = 256;
  // Of several, the longest most likely names the probe and the cause.
  if (!has_rows_ && words.size() > complaint_.size()) complaint_ = words.substr(0, kLongest);
}

void Liveness::note_row() {
  // Where no change of writer shows, a later complaint may be another tracer's.
  has_rows_ = writer_ != Writer::kUnknown;
  complaint_.clear();
  // Something else writes now, with no marks.
  if (writer_ == Writer::kEnded) writer_ = Writer::kPresent;
}

void Liveness::note_block(Instant now) {
  last_block_ = now;
  if (has_writer()) has_failed_ = false;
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
  return has_writer() && !is_stale(now) && !is_failing(now);
}

bool Liveness::is_failing(Instant now) const {
  return !complaint_.empty() || (has_failed_ && (!has_writer() || now - started_ < kHealthyAfter));
}

void Liveness::persist(Archive& archive, Instant now) {
  has_failed_ &= is_failing(now);
  archive(has_failed_, has_rows_, has_vanished_, end_, complaint_);
  const auto [had_writer, had_ended] =
      archive.pass(std::pair(has_writer(), writer_ == Writer::kEnded));
  if (!archive.is_loading()) return;
  started_ = now;
  // Not kRunning: the mark of its end may be lost while nobody reads, and it would seem killed.
  if (had_writer && writer_ == Writer::kNone) writer_ = Writer::kPresent;
  if (had_ended) writer_ = Writer::kEnded;
}

}  // namespace fifomux
