#include "daemon/inputs/stream.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "os/fd.hpp"
#include "os/log.hpp"

namespace fifomux {
namespace {

/// A line of input beside what it was taken for.
std::string explanation(const Line& line, std::string_view meaning) {
  constexpr std::size_t kWidth = 72;
  constexpr std::size_t kLongest = 200;
  const std::string text = log::printable(trim_right(line.text).substr(0, kLongest));
  return fmt::format("{:<5}|{:<{}} <- {}", line.number == 0 ? "" : std::to_string(line.number),
                     text, kWidth, meaning);
}

/// The second is for when a window for other sinks has the first.
std::array<std::string, 2> put_off_keys(const Pipeline& pipeline) {
  return {Note::key_of(pipeline.path()),
          Note::key_of(fmt::format("{}\n{}", pipeline.path(),
                                   fmt::join(pipeline.settings().receivers, "\n")))};
}

}  // namespace

std::optional<std::string> take_put_off(const Store& store, std::string_view key,
                                        const std::vector<std::string>& receivers) {
  auto note = store.read(Note::Kind::kPutOff, key);
  try {
    if (!note || !Pipeline::label_of(note->bytes).is_for_any(receivers)) return std::nullopt;
  } catch (const ArchiveError&) {
    // Whoever loads it says what is wrong with it.
  }
  return store.take(Note::Kind::kPutOff, key);
}

Stream::Stream(Shared& shared, Pipeline::Identity identity, PipelineSettings settings)
    : shared_(shared),
      pipeline_(std::move(identity), std::move(settings), shared.scratch, *this, now()),
      timer_(
          shared.loop, [this] { advance(); }, Pace::kBatched) {
  shared_.taken.tell(pipeline_);
  set_timer();
}

Stream::~Stream() {
  pipeline_.release_series();
  for (Tap* tap : taps_) tap->input_closed();
}

void Stream::set_timer() {
  if (const auto deadline = pipeline_.next_deadline(now())) timer_.set_no_later_than(*deadline);
}

void Stream::configure(PipelineSettings settings) {
  pipeline_.configure(std::move(settings), now());
  set_timer();
}

std::size_t Stream::receive(std::string_view bytes, Instant until) {
  const auto is_late = [until] { return std::chrono::steady_clock::now() >= until; };
  const std::size_t left = until == Instant::max() ? pipeline_.receive(bytes, now())
                                                   : pipeline_.receive(bytes, now(), is_late);
  set_timer();
  return left;
}

void Stream::end_of_writer() {
  pipeline_.end_of_writer(now());
  set_timer();
}

void Stream::advance() {
  pipeline_.advance(now());
  set_timer();
}

void Stream::set_held_up(bool held_up) {
  pipeline_.set_held_up(held_up, now());
  set_timer();
}

void Stream::close() {
  // Nobody comes after the end of a pipe, so its last window is sent in any case.
  if (pipeline_.kind() != InputKind::kPipe && !pipeline_.is_closed()) leave_if_put_off();
  pipeline_.close(now());
  shared_.taken.note(pipeline_, shared_.loop.this_second());
  timer_.stop();
}

void Stream::leave_if_put_off() {
  pipeline_.advance(now());
  const auto put_off = pipeline_.put_off();
  if (!put_off) return;
  const auto keys = put_off_keys(pipeline_);
  const auto* key = std::ranges::find_if(keys, [&](const std::string& each) {
    return !shared_.store.read(Note::Kind::kPutOff, each);
  });
  // To be too far ahead is better than to replace another window.
  if (key == keys.end()) return;
  // Only a fifomux-run goes on where it stopped.
  if (!pipeline_.has_runner()) {
    pipeline_.lose_bytes(false);
    pipeline_.end_of_writer(now());
  }
  if (!leave_note(Note::Kind::kPutOff, *key, now())) return;
  shared_.put_off_until = std::min(shared_.put_off_until, now().steady + put_off->until_cut);
  log::warning(
      "{}: its open window cannot be sent for {}, as one that was cut short has used its time; if "
      "this daemon has stopped by then, it is left for the next daemon; --hold cuts no window",
      pipeline_.path(), duration_text(std::chrono::ceil<std::chrono::seconds>(put_off->until_cut)));
}

bool Stream::resume_put_off(bool has_backlog) {
  return std::ranges::any_of(put_off_keys(pipeline_), [&](const std::string& key) {
    const auto state = take_put_off(shared_.store, key, pipeline_.settings().receivers);
    return state && take_over(*state, has_backlog);
  });
}

bool Stream::take_over(std::string_view saved, bool has_backlog) {
  const bool took = pipeline_.take_over(saved, has_backlog);
  // With a backlog, no timer may close a window before the backlog has been read.
  if (!has_backlog) set_timer();
  return took;
}

std::string Stream::flush_and_leave(Moment time) {
  pipeline_.flush(time);
  std::string state = pipeline_.save(time);
  pipeline_.leave_to_successor();
  return state;
}

bool Stream::leave_note(Note::Kind kind, std::string_view key, Moment time) {
  const Store& store = shared_.store;
  pipeline_.flush(time);
  if (!store.write(kind, key, pipeline_.save(time))) {
    log::warning("{}: its state cannot be saved in {}: {}; the next daemon starts afresh",
                 pipeline_.path(), store.path(), error_text());
    return false;
  }
  pipeline_.leave_to_successor();
  return true;
}

void Stream::close_saved(std::string_view saved, bool may_wait) {
  Moment stopped = pipeline_.load(saved);
  if (pipeline_.put_off()) pipeline_.advance(stopped = now());
  if (!pipeline_.put_off()) {
    if (pipeline_.has_runner()) {
      leave_note(Note::Kind::kRunner, Note::key_of(pipeline_.path()), stopped);
    }
  } else if (may_wait) {
    return close();
  }
  pipeline_.close(stopped);
  close();
}

void Stream::send(std::shared_ptr<const ClosedWindow> window, Audience audience) {
  const auto shared = MemoryScope::uncharged();
  shared_.sinks.send(window, audience);
  if (audience == Audience::kLocalSinks) return;
  for (Tap* tap : taps_) tap->sent(*window);
}

void Stream::log(log::Level level, std::string_view message) {
  const auto shared = MemoryScope::uncharged();
  Zone* zone = level == log::Level::kDebug ? nullptr : pipeline_.zone();
  if (zone == nullptr || zone->may_warn(shared_.loop.now())) return log::write(level, message);
  if (!zone->unlogged().add(1, shared_.loop.now())) return;
  log::warning(
      "{}: its zone has too many warnings, and some are not logged ({} so far); fifomuxctl status "
      "--json has the counts",
      pipeline_.path(), zone->unlogged().total());
}

void Stream::explained(const Line& line, std::string_view meaning) {
  const auto shared = MemoryScope::uncharged();
  const std::string text = explanation(line, meaning);
  if (pipeline_.settings().explain) log::write_line(pipeline_.origin().path + ':' + text);
  for (Tap* tap : taps_) tap->explained(text);
}

void Stream::described(std::string_view yaml) {
  const auto shared = MemoryScope::uncharged();
  while (!yaml.empty()) log::write_line(take_until(yaml, '\n'));
}

void Stream::attach(Tap& tap) {
  taps_.push_back(&tap);
  pipeline_.set_tapped(true);
}

void Stream::detach(Tap& tap) {
  std::erase(taps_, &tap);
  pipeline_.set_tapped(!taps_.empty());
}

}  // namespace fifomux
