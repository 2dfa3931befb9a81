#include "daemon/stream.hpp"

#include <algorithm>
#include <utility>

#include "metric/hash.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// Tracers tick about once a second or more slowly, and seldom stall this long within a tick.
constexpr auto kLongSilence = 700ms;
// Events and skipped lines that never let up are dealt with this often.
constexpr auto kLongestBurst = 1s;
constexpr auto kRateSpan = 5s;

}  // namespace

Stream::Stream(Loop& loop, Sinks& sinks, Kind kind, std::string path, std::shared_ptr<Zone> zone)
    : loop_(loop),
      sinks_(sinks),
      kind_(kind),
      path_(std::move(path)),
      zone_(std::move(zone)),
      health_(path_),
      timer_(
          loop, [this] { tend(); }, Pace::kBatched),
      last_bytes_(loop.now()),
      last_block_(loop.now()),
      marks_{Mark{loop.now()}, Mark{loop.now()}} {}

Stream::~Stream() {
  for (Tap* tap : taps_) tap->input_closed();
}

Moment Stream::now() const {
  return {std::chrono::floor<Duration>(loop_.wall_time()), loop_.now()};
}

void Stream::advance() {
  aggregator_->advance(now());
  if (preview_) preview_->aggregator().advance(now());
}

void Stream::refuse(std::string refusal) {
  if (parser_ && refusal_.empty() && !refusal.empty()) {
    parser_->lose_bytes(!parser_->unfinished_line().empty() || parser_->is_passing_over_line());
    advance();
    aggregator_->flush();
  }
  refusal_ = std::move(refusal);
}

void Stream::configure(ResolvedInput settings, std::string refusal) {
  refuse(std::move(refusal));
  const std::uint64_t settings_hash =
      hash(settings.text, process_seed()) + (settings.window.whole_stacks ? 1 : 0);
  if (std::exchange(settings_hash_, settings_hash) == settings_hash) return;

  const bool keeps_parser = parser_ && parser_->settings() == settings.parse;
  const auto unfinished = parser_ && !keeps_parser ? take_unfinished_line() : std::string();

  if (aggregator_) {
    advance();
    aggregator_->flush();
    earlier_rows_ = rows();
    earlier_blocks_ = blocks();
  }
  window_ = std::move(settings.window);
  window_.live = kind_ != Kind::kFile;
  settle_ = settings.settle;
  explain_to_log_ = settings.explain;
  counts_lines_ = settings.parse.counts_lines();
  const std::unique_ptr<Aggregator> earlier = std::move(aggregator_);
  aggregator_ = std::make_unique<Aggregator>(window_, std::move(settings.origin),
                                             static_cast<WindowReceiver&>(*this),
                                             zone_ ? zone_->quota() : nullptr);
  if (earlier) aggregator_->follow(*earlier);
  if (bytes_ > 0) aggregator_->joined_midway();
  preview_.reset();
  taps_changed();
  advance();
  if (keeps_parser) return;
  parser_ =
      std::make_unique<Parser>(std::move(settings.parse), static_cast<ParseReport&>(*this), tee_);
  resume(unfinished);
}

void Stream::discard(std::string_view bytes, std::string_view why) {
  health_.discarded(bytes.size(), why, loop_.now());
  parser_->lose_bytes(!bytes.ends_with('\n'));
}

void Stream::receive(std::string_view bytes) {
  bytes_ += bytes.size();
  if (!refusal_.empty()) return discard(bytes, refusal_);
  if (loop_.now() - marks_[1].time >= kRateSpan) marks_ = {marks_[1], Mark{loop_.now(), rows()}};
  if (kind_ != Kind::kFile && !unsettled_since_ && loop_.now() - last_bytes_ >= kLongSilence) {
    parser_->long_silence();
  }
  last_bytes_ = loop_.now();
  if (!unsettled_since_) unsettled_since_ = loop_.now();
  advance();

  const std::size_t allowed = zone_ ? zone_->allow(bytes.size(), loop_.now()) : bytes.size();
  parser_->feed(bytes.substr(0, allowed));
  if (allowed < bytes.size()) {
    discard(bytes.substr(allowed), "its zone writes too fast; raise limits.zone_rate");
  }
  if (loop_.now() - *unsettled_since_ >= kLongestBurst) {
    unsettled_since_ = loop_.now();
    if (counts_lines_ && kind_ != Kind::kFile) parser_->pause();
    health_.report_skips(rows() > 0, {});
  }
  after_work();
}

void Stream::settle() {
  // Before the clock moves on: a row that was held back belongs to the time when it came.
  unsettled_since_.reset();
  parser_->pause();
  const bool is_stuck = loop_.now() - last_block_ >= kLongestBurst;
  health_.report_skips(rows() > 0, is_stuck && refusal_.empty() ? parser_->unfinished_line() : "");
}

void Stream::end_of_writer() {
  unsettled_since_.reset();
  parser_->finish();
  health_.report_skips(rows() > 0, {});
  after_work();
}

void Stream::tend() {
  if (unsettled_since_ && !held_up_ && kind_ != Kind::kFile &&
      loop_.now() >= last_bytes_ + settle_) {
    settle();
  }
  advance();
  after_work();
}

void Stream::after_work() {
  if (std::exchange(blocks_seen_, blocks()) != blocks()) last_block_ = last_bytes_;
  if (unsettled_since_ && !held_up_ && kind_ != Kind::kFile) {
    timer_.set_no_later_than(last_bytes_ + settle_);
  }
  if (const auto deadline = aggregator_->deadline()) {
    // The wall clock can be stepped, so a far deadline is looked at again on the way.
    const auto wait = std::min<std::chrono::nanoseconds>(*deadline - loop_.wall_time(), 10s);
    timer_.set_no_later_than(loop_.now() + wait);
  }
}

void Stream::set_held_up(bool held_up) {
  if (!std::exchange(held_up_, held_up) || held_up) return;
  last_bytes_ = loop_.now();
  after_work();
}

void Stream::resume(const std::optional<std::string>& unfinished_line) {
  unfinished_line ? parser_->feed(*unfinished_line) : parser_->lose_bytes(true);
}

void Stream::count_line_lost_in_crash() {
  skipped({"(a line that was half read at a crash)", 1}, Skip::kUnfinished);
}

std::optional<std::string> Stream::take_unfinished_line() {
  const bool is_known = !parser_->is_passing_over_line();
  const bool was_torn = parser_->inside_entry();
  std::string unfinished = parser_->take_unfinished_line();
  was_torn ? parser_->lose_bytes(false) : parser_->finish();
  return is_known ? std::optional(std::move(unfinished)) : std::nullopt;
}

void Stream::close() {
  if (std::exchange(closed_, true)) return;
  parser_->finish();
  advance();
  aggregator_->flush();
  after_work();
  timer_.stop();
  health_.report_totals(rows() > 0);
}

double Stream::rows_per_second() const {
  const Mark& mark = loop_.now() - marks_[1].time >= kRateSpan ? marks_[1] : marks_[0];
  const std::chrono::duration<double> elapsed =
      std::max<std::chrono::nanoseconds>(loop_.now() - mark.time, 1s);
  return static_cast<double>(rows() - mark.rows) / elapsed.count();
}

void Stream::skipped(const Line& line, Skip why) {
  health_.skipped(line, why, loop_.now());
  if (explaining()) explain(line, fmt::format("skipped: {}", reason_for(why).why));
}

void Stream::tracer_said(const Line& line, const Diagnostic& diagnostic) {
  health_.tracer_said(line, diagnostic, loop_.now());
  if (diagnostic.kind == Diagnostic::Kind::kNotice) {
    return explain(line, "the tracer's own message");
  }
  if (diagnostic.kind == Diagnostic::Kind::kDrops) tee_.miss_rows();
  explain(line, diagnostic.kind == Diagnostic::Kind::kDrops
                    ? "the tracer dropped records: the numbers are low"
                    : "the tracer's error: the numbers may be low");
}

void Stream::time_printed(const TimeLine& time) {
  if (window_.clock != Clock::kInput) return;
  aggregator_->time_printed(
      time.resolve(std::chrono::floor<std::chrono::seconds>(loop_.wall_time())));
}

void Stream::explained(const Line& line, std::string_view meaning) {
  if (line.number == 0 && meaning == "blank") return;
  const std::string text = explanation(line, meaning);
  if (explain_to_log_) log::write_plain(origin().path + ':' + text);
  for (Tap* tap : taps_) tap->explained(text);
}

void Stream::send(const Batch& batch) {
  sinks_.send(batch);
  for (Tap* tap : taps_) tap->sent(batch);
}

void Stream::note(Note note, std::uint64_t count) {
  // On stdout both points are there to be seen.
  if (note != Note::kSameSecond || sinks_.any_over_network()) {
    health_.note(note, count, loop_.now());
  }
}

void Stream::taps_changed() {
  const auto wants = [&](Tap::Wants what) {
    return std::ranges::count(taps_, what, &Tap::wants) > 0;
  };
  set_explaining(explain_to_log_ || wants(Tap::Wants::kExplanations));
  if (!wants(Tap::Wants::kBlocks)) {
    preview_.reset();
  } else if (!preview_) {
    preview_ = std::make_unique<Preview>(window_, origin(), taps_);
    preview_->aggregator().advance(now());
  }
  tee_.set(*aggregator_, preview_ ? &preview_->aggregator() : nullptr);
}

void Stream::attach(Tap& tap) {
  taps_.push_back(&tap);
  taps_changed();
}

void Stream::detach(Tap& tap) {
  std::erase(taps_, &tap);
  taps_changed();
}

}  // namespace fifomux
