#include "pipeline/pipeline.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "base/cpu.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr Archive::Format kStateFormat{"fifomux-state", 2};

PipelineSettings for_kind(PipelineSettings settings, InputKind kind) {
  settings.window.live = kind != InputKind::kFile;
  // Of a live input, all sinks get the same windows.
  settings.has_local_sink &= !settings.window.live;
  return settings;
}

}  // namespace

Pipeline::Pipeline(Identity identity, PipelineSettings settings, ParseScratch& scratch,
                   PipelineOutput& output, Moment now)
    : identity_(std::move(identity)),
      settings_(for_kind(std::move(settings), identity_.kind)),
      scratch_(scratch),
      output_(output),
      guard_(identity_.zone ? &identity_.zone->memory() : nullptr, *this),
      health_(InputLog(identity_.path, output)),
      liveness_(
          InputLog(identity_.path, output),
          identity_.kind == InputKind::kFifo ? Liveness::Writer::kNone : Liveness::Writer::kUnknown,
          now.steady),
      aggregators_(settings_, *this, output,
                   Quota(identity_.zone ? identity_.zone->quota() : nullptr, guard_.account())),
      intake_({identity_.kind, settings_, scratch, aggregators_, *this, health_, liveness_, output},
              now),
      now_(now),
      rate_(now.steady) {
  guard_.account().set_limit(settings_.memory);
  liveness_.set_stale_after(settings_.stale_after);
  intake_.set_explaining(settings_.explain);
  const MemoryScope scope = charged();
  start_aggregator();
  intake_.start_parser();
}

template <typename Work>
void Pipeline::guarded(MemoryScope::Limit limit, Work work) {
  try {
    const MemoryScope scope(guard_.account(), limit);
    work();
  } catch (const std::bad_alloc&) {
    reset(now_);
  }
  scratch_.trim();
}

void Pipeline::start_afresh() {
  const MemoryScope scope = charged();
  release_series();
  start_aggregator();
  intake_.start_afresh();
}

void Pipeline::reset(Moment now) {
  now_ = now;
  start_afresh();
  warn(Warning::kReset, 1);
}

bool Pipeline::release_if_idle(Moment now) {
  if (!intake_.is_idle(now)) return false;
  flush(now);
  start_afresh();
  warn(Warning::kReleased, 1);
  return true;
}

void Pipeline::configure(PipelineSettings settings, Moment now) {
  settings = for_kind(std::move(settings), identity_.kind);
  // These need no new window.
  guard_.account().set_limit(settings_.memory = settings.memory);
  liveness_.set_stale_after(settings_.stale_after = settings.stale_after);
  settings_.matched_name = settings.matched_name;
  settings_.explain = settings.explain;
  settings_.receivers = settings.receivers;
  if (settings.window.live) settings_.window.same_second = settings.window.same_second;
  intake_.set_explaining(settings_.explain || wants_explanations_);
  next_settings_.reset();
  intake_.on_time(nullptr);
  if (settings == settings_) return;
  set_time(now);
  // Each further cut would put the times another window into the future.
  if (is_put_off() && settings.origin == settings_.origin) {
    next_settings_ = std::make_unique<PipelineSettings>(std::move(settings));
    intake_.on_time([this] { apply_next_settings(); });
    return health_.settings_wait();
  }
  guarded(MemoryScope::Limit::kLenient, [&] { apply(std::move(settings), now); });
}

void Pipeline::apply_next_settings() {
  if (!next_settings_) return;
  const MemoryScope scope = charged();
  set_time(now_);
  if (!is_put_off()) apply(*std::exchange(next_settings_, nullptr), now_);
}

void Pipeline::apply(PipelineSettings settings, Moment now) {
  const bool keeps_parser = settings.parse == settings_.parse;
  // To carry the series over takes as much memory again.
  const bool has_room = guard_.account().pressure() == Pressure::kNone;
  if (keeps_parser && has_room && !aggregators_.has_local() &&
      settings.window.has_same_series_as(settings_.window)) {
    return change_windows(std::move(settings), now);
  }
  const auto place = bookmark();
  if (!keeps_parser) leave_at_bookmark();
  flush(now);
  release_series();
  settings_ = std::move(settings);
  start_aggregator();
  if (keeps_parser) return;
  intake_.start_parser();
  go_on_from(place);
}

/// Keeps the baselines, and a block that is half read.
void Pipeline::change_windows(PipelineSettings settings, Moment now) {
  set_time(now);
  aggregator().cut_windows();
  Archive saving(kStateFormat);
  aggregator().persist(saving);
  release_series();
  settings_ = std::move(settings);
  const std::string saved = saving.take();
  Archive series(kStateFormat, saved);
  start_aggregator(&series);
}

void Pipeline::refuse(std::string reason, Moment now) {
  if (refusal_.empty() && !reason.empty()) {
    intake_.lose_bytes(!parser().unfinished_line().empty() || parser().is_passing_over_line());
    flush(now);
  }
  refusal_ = std::move(reason);
}

void Pipeline::set_watching(Watching watching) {
  const MemoryScope scope = charged();
  wants_explanations_ = watching.explanations;
  intake_.set_explaining(settings_.explain || wants_explanations_);
  aggregators_.set_previewing(watching.previews, intake_.time(now_));
}

void Pipeline::flush(Moment now) {
  guarded(MemoryScope::Limit::kLenient, [&] {
    set_time(now);
    aggregators_.flush();
  });
}

void Pipeline::discard(std::string_view bytes, std::string_view why) {
  health_.discarded(bytes.size(), why, now_.steady);
  guarded(MemoryScope::Limit::kLenient, [&] { intake_.lose_bytes(!bytes.ends_with('\n')); });
}

void Pipeline::lose_bytes(bool inside_line) {
  guarded(MemoryScope::Limit::kLenient, [&] {
    const std::string_view torn = parser().unfinished_line();
    if (!torn.empty()) intake_.count_torn_line(torn);
    intake_.lose_bytes(inside_line);
  });
}

void Pipeline::prefetch() const {
  prefetch_whole(parser());
  prefetch_whole(*this);
  aggregator().prefetch();
}

std::size_t Pipeline::receive(std::string_view bytes, Moment now,
                              std::function<bool()> turn_is_over) {
  prefetch();
  now_ = now;
  liveness_.writer_seen(now.steady);
  std::size_t left = 0;
  if (!refusal_.empty()) {
    discard(bytes, refusal_);
  } else if (!guard_.has_room(now)) {
    discard(bytes, guard_.account().zone_is_tighter()
                       ? "its zone's memory is full; raise limits.zone_memory"
                       : "its memory is full; raise limits.memory");
  } else {
    guarded(MemoryScope::Limit::kEnforced, [&] { left = parse(bytes, std::move(turn_is_over)); });
  }
  bytes_ += bytes.size() - left;
  return left;
}

std::size_t Pipeline::parse(std::string_view bytes, std::function<bool()> turn_is_over) {
  rate_.observe(rows(), now_.steady);
  Zone* zone = identity_.zone.get();
  const std::size_t allowed =
      zone != nullptr ? zone->allow(bytes.size(), now_.steady) : bytes.size();
  const std::size_t left = intake_.read(bytes.substr(0, allowed), now_, std::move(turn_is_over));
  if (left > 0) {
    if (zone != nullptr) zone->give_back(left);
    return left + bytes.size() - allowed;
  }
  if (allowed < bytes.size()) {
    discard(bytes.substr(allowed), "its zone writes too fast; raise limits.zone_rate");
  }
  return 0;
}

void Pipeline::end_of_writer(Moment now) {
  guarded(MemoryScope::Limit::kLenient, [&] { intake_.end_of_writer(); });
  if (identity_.kind == InputKind::kFifo) liveness_.writer_left(now.steady);
}

void Pipeline::advance(Moment now) {
  prefetch();
  now_ = now;
  guarded(MemoryScope::Limit::kLenient, [&] { intake_.advance(now); });
  liveness_.advance(now.steady);
}

std::optional<Instant> Pipeline::next_deadline(Moment now) const {
  const Instant next = std::min(liveness_.deadline(), intake_.deadline(now));
  return closed_ || next == Instant::max() ? std::nullopt : std::optional(next);
}

void Pipeline::close(Moment now) {
  if (std::exchange(closed_, true)) return;
  intake_.finish();
  guarded(MemoryScope::Limit::kLenient, [&] { check_rules(); });
  flush(now);
  health_.report_totals(rows() > 0);
}

void Pipeline::joined_midway() {
  aggregator().joined_midway();
  intake_.joined_midway();
}

void Pipeline::follow_without_state(Moment stopped, bool has_backlog) {
  const Timestamp second = std::chrono::floor<std::chrono::seconds>(stopped.wall);
  TakenSeconds taken = aggregator().taken();
  if (taken.last() < second) taken.take(second, second);
  keep_clear_of(taken);
  if (has_backlog) intake_.expect_backlog_without_state(stopped);
}

bool Pipeline::keeps_clear_of_predecessor() const {
  const WindowSettings& window = settings_.window;
  // Reading a capture again by its own times should give the same points again.
  if (window.clock == Clock::kInput && identity_.kind == InputKind::kFile) return false;
  // Even with no network sink, a daemon's standard output may be piped to such a receiver.
  const bool is_periodic =
      (identity_.kind == InputKind::kFifo || identity_.kind == InputKind::kFollowed) &&
      window.interval > Duration::zero();
  return window.same_second != SameSecond::kShare || is_periodic;
}

std::optional<TakenSeconds> Pipeline::taken_seconds() const {
  return keeps_clear_of_predecessor() ? std::optional(aggregator().taken()) : std::nullopt;
}

void Pipeline::keep_clear_of(const TakenSeconds& taken) {
  if (!keeps_clear_of_predecessor()) return;
  aggregator().keep_clear_of(taken);
  const auto length = aggregator().taken().window_length();
  const auto lead = std::chrono::floor<std::chrono::seconds>(taken.last() - now_.wall);
  if (length > 0s && lead > 2 * length) health_.times_used_up(lead);
}

std::string Pipeline::save(Moment now) {
  Archive archive(kStateFormat);
  archive(identity_.path, settings_.receivers, now, settings_.origin, settings_.parse,
          settings_.window);
  intake_.persist(archive);
  liveness_.persist(archive, now.steady);
  return archive.take();
}

Pipeline::Label Pipeline::label_of(std::string_view saved) {
  Label label;
  Archive(kStateFormat, saved)(label.path, label.receivers);
  return label;
}

Moment Pipeline::load(std::string_view saved) {
  const MemoryScope scope = charged();
  Archive archive(kStateFormat, saved);
  std::string path;
  Moment time;
  archive(path, settings_.receivers, time, settings_.origin, settings_.parse, settings_.window);
  start_aggregator();
  intake_.start_parser();
  intake_.persist(archive);
  if (archive.version() >= 2) liveness_.persist(archive, now_.steady);
  archive.finish();
  return time;
}

void Pipeline::leave_to_successor() {
  closed_ = true;
  health_.report_totals(rows() > 0);
}

bool Pipeline::take_over(std::string_view saved, bool has_backlog) {
  const PipelineSettings wanted = settings_;
  const Moment now = now_;
  Moment stopped;
  try {
    stopped = load(saved);
  } catch (const std::exception& error) {
    const bool is_too_large = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    health_.state_dropped(is_too_large ? "is too large for the memory" : error.what());
    const TakenSeconds taken = aggregator().taken();
    aggregators_.discard();
    settings_ = wanted;
    intake_.forget_marks();
    start_aggregator();
    intake_.start_parser();
    keep_clear_of(taken);
    return false;
  }
  settings_.window.same_second = wanted.window.same_second;
  if (settings_.origin != wanted.origin || settings_.parse != wanted.parse ||
      settings_.window != wanted.window) {
    health_.settings_changed();
  }
  configure(wanted, stopped);
  now_ = now;
  if (has_backlog) intake_.expect_backlog(stopped.steady, now.steady);
  return true;
}

std::optional<std::string> Pipeline::bookmark() const {
  return parser().is_passing_over_line() ? std::nullopt : std::optional(parser().bookmark());
}

void Pipeline::go_on_from(const std::optional<std::string>& bookmark) {
  const MemoryScope scope = charged();
  intake_.go_on_from(bookmark);
}

void Pipeline::recall(std::string_view earlier, Moment now) {
  const std::size_t start = earlier.rfind(mark::kOpening);
  if (start == kNowhere || liveness_.writer() != Liveness::Writer::kUnknown) return;
  earlier.remove_prefix(start);
  const auto last = mark::read(take_until(earlier, '\n'));
  const auto* end = last && earlier.empty() ? std::get_if<mark::End>(&*last) : nullptr;
  if (end != nullptr) liveness_.tracer_ended(*end, now.steady);
}

void Pipeline::count_line_lost_in_crash() {
  intake_.count_torn_line("(a line that was half read at a crash)");
}

void Pipeline::check_rules() {
  if (std::exchange(has_checked_rules_, true)) return;
  for (const std::string& text : aggregator().unsuited_settings()) health_.unsuited(text);
}

void Pipeline::send(std::shared_ptr<const ClosedWindow> window) {
  // By an aggregation's second window, the script has most likely printed all its aggregations.
  if (!has_checked_rules_ && aggregator().is_past_first_window(*window)) check_rules();
  output_.send(std::move(window),
               aggregators_.has_local() ? Audience::kNetworkSinks : Audience::kAllSinks);
}

}  // namespace fifomux
