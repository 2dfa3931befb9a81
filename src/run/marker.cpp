#include "run/marker.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"

namespace fifomux::run {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeResolution = 10ms;

std::size_t count_of(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

/// How many of a bpftrace map's keys a line shows. Each bucket that is not empty takes one.
std::size_t keys_in(std::string_view line) {
  if (line.starts_with('{')) {
    const std::size_t buckets = count_of(line, "\"count\": ");
    return buckets > 0 ? buckets - count_of(line, "\"count\": 0") : count_of(line, "\": ");
  }
  const bool is_bucket = line.ends_with("|\n") && count_of(line, " 0 |") == 0;
  return is_bucket || (count_of(line, "]: ") > 0 && !line.ends_with("]: \n")) ? 1 : 0;
}

/// Whether the text before a cue only wraps it, and is no data: bpftrace's JSON, or the name of our
/// probe as DTrace prints it.
bool is_wrapping(std::string_view text) {
  return text.starts_with("{\"type\"") || count_of(text, ":tick-") + count_of(text, ":END ") > 0;
}

// DTrace can stop in mid-line for a fifth of a second. If the lines before went on alone, that
// would look like the end of their block.
constexpr auto kLongestStall = 500ms;

}  // namespace

void TickWriter::mark_time(Moment printed) {
  out_.append(mark::line_of(mark::Time{printed.wall, run_, tick_}));
  last_time_mark_ = printed.steady;
}

void TickWriter::begin_tick(TickBuffer::Kind kind, Moment printed) {
  out_.begin_tick(kind);
  ++tick_;
  mark_time(printed);
  last_lines_.reset();
}

void TickWriter::start(std::int64_t pid, Moment now) {
  run_ = std::max<std::int64_t>(run_ + 1, now.wall.time_since_epoch().count());
  begin_tick(TickBuffer::Kind::kStart, now);
  out_.append(mark::line_of(mark::Start{pid}));
}

void TickWriter::end(const mark::End& end, Moment now) {
  begin_tick(TickBuffer::Kind::kEnd, now);
  out_.append(mark::line_of(end));
}

void TickWriter::message(std::string_view line, Moment now) {
  // The buffer keeps its last tick whatever its size, so a flood must not join that for ever.
  if (!last_lines_ || out_.size_of_last() >= 2 * longest_tick_) {
    begin_tick(TickBuffer::Kind::kMarks, now);
  }
  out_.append(mark::line_of(mark::Message{std::string(line)}));
}

void TickWriter::add_totals(const std::string& text, std::size_t lines, Moment printed) {
  begin_tick(TickBuffer::Kind::kTotals, printed);
  out_.append(text + mark::line_of(mark::Tick{}), lines);
}

void TickWriter::lose_tick(std::size_t lines) {
  out_.add_loss({1, static_cast<std::int64_t>(lines)});
  last_lines_.reset();
}

/// A tick begins after a silence that is long for this tracer. If it never pauses, one begins when
/// the last has grown too large, preferably at a blank line.
bool TickWriter::begins_tick(std::string_view lines, Moment printed) {
  if (!last_lines_) return true;
  const Instant::duration gap = printed.steady - *last_lines_;
  if (gap >= std::clamp<Instant::duration>(usual_gap_ / 2, 5ms, 250ms)) {
    usual_gap_ = std::min<Instant::duration>(gap, 2 * usual_gap_ + 1s);
    return true;
  }
  if (out_.size_of_last() < longest_tick_ * (lines[0] == '\n' ? 1 : 2)) return false;
  usual_gap_ /= 2;
  return true;
}

void TickWriter::add_lines(std::string_view lines, Moment printed) {
  if (begins_tick(lines, printed)) {
    begin_tick(TickBuffer::Kind::kLines, printed);
  } else if (printed.steady - last_time_mark_ >= kTimeResolution) {
    mark_time(printed);
  }
  last_lines_ = printed.steady;
  out_.append(lines, static_cast<std::size_t>(std::ranges::count(lines, '\n')));
}

void CueReader::start() {
  is_exiting_ = false;
  nearly_full_.reset();
}

void CueReader::end() {
  before_cue_.clear();
  if (const auto torn = std::exchange(totals_, std::nullopt)) out_.lose_tick(torn->lines);
}

void CueReader::read(std::string_view lines, Moment printed) {
  if (cues_.aggregations.empty() && !lines.empty()) return out_.add_lines(lines, printed);
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n') + 1);
    lines.remove_prefix(line.size());
    read_line(line, printed);
  }
}

void CueReader::read_line(std::string_view line, Moment printed) {
  if (const std::size_t at = line.find(cues_.token + ' '); at != std::string_view::npos) {
    if (!is_wrapping(line.substr(0, at))) before_cue_ += line.substr(0, at);
    line.remove_prefix(at + cues_.token.size() + 1);
    return read_cue(line.substr(0, line.find_first_of("\\\n")), printed);
  }
  if (totals_) return add_to_totals(line);
  const std::string whole = std::exchange(before_cue_, {}).append(line);
  if (!is_exiting_) return out_.add_lines(whole, printed);
  // At its exit the tracer prints what our clause has printed already, and its scratch maps. Only
  // messages matter, and those begin with a word.
  if (is_letter(whole[0])) {
    out_.message(std::string_view(whole).substr(0, whole.size() - 1), printed);
  }
}

void CueReader::read_cue(std::string_view word, Moment printed) {
  const auto index = static_cast<std::size_t>(parse_int64(word).value_or(-1));
  const bool is_aggregation = index < cues_.aggregations.size();
  // bpftrace can lose any line, including the cue that ends a tick.
  if (totals_ && (!is_aggregation || index <= totals_->aggregation)) end_totals();
  is_exiting_ |= word == Cues::kExit;
  if (!is_aggregation) return;
  if (!totals_) totals_ = {printed};
  totals_->aggregation = index;
  totals_->keys = 0;
  totals_->text += mark::line_of(cues_.aggregations[index]);
}

void CueReader::add_to_totals(std::string_view line) {
  if (!totals_) return;
  const mark::Aggregation& aggregation = cues_.aggregations[totals_->aggregation];
  ++totals_->lines;
  if (totals_->text.size() < most_held_) totals_->text += line;
  const bool had_room = totals_->keys < cues_.most_keys;
  if (had_room) totals_->keys += keys_in(line);
  // This is bpftrace's own warning, which its older releases do not print.
  if (had_room && totals_->keys >= cues_.most_keys) {
    totals_->text += mark::line_of(mark::Message{"WARNING: Map full: @" + aggregation.name});
  }
  if (!aggregation.is_running) return;
  if (totals_->keys > cues_.most_keys / 10 * 9 || totals_->text.size() > most_held_ / 4) {
    nearly_full_ = aggregation.name;
  }
}

void CueReader::end_totals() {
  const std::optional<Totals> totals = std::exchange(totals_, std::nullopt);
  if (!totals) return;
  if (totals->text.size() >= most_held_) return out_.lose_tick(totals->lines);
  out_.add_totals(totals->text, totals->lines, totals->printed);
}

Marker::Marker(Cues cues, Bytes buffer_size, TickBuffer& out)
    : longest_tick_(std::max(buffer_size / 4, kKiB)),
      most_held_(std::max(buffer_size, 32 * kMiB)),
      ticks_(longest_tick_, out),
      cues_(std::move(cues), most_held_, ticks_) {}

void Marker::start(std::int64_t pid, Moment now) {
  cues_.start();
  ticks_.start(pid, now);
}

void Marker::end(mark::End end, Moment now) {
  release_lines();
  end.is_torn = !held_.empty() || cues_.has_unfinished_line() || is_skipping_line_;
  held_.clear();
  is_skipping_line_ = false;
  cues_.end();
  ticks_.end(end, now);
}

void Marker::feed(std::string_view bytes, Moment now) {
  if (is_skipping_line_) {
    is_skipping_line_ = bytes.find('\n') == std::string_view::npos;
    take_until(bytes, '\n');
  }
  if (bytes.empty()) return;
  // Held lines get the time at which the first of them was finished.
  if (whole_size_ == 0) held_since_ = now;
  if (const std::size_t last = bytes.rfind('\n'); last != std::string_view::npos) {
    whole_size_ = held_.size() + last + 1;
  }
  // Marks begin with a NUL, so this keeps the tracer from forging one.
  std::ranges::replace_copy(bytes, std::back_inserter(held_), '\0', '?');
  if (whole_size_ == held_.size() || whole_size_ >= longest_tick_) release_lines();
  if (held_.size() <= most_held_) return;
  release_lines();
  held_.clear();
  is_skipping_line_ = true;
  ticks_.lose_tick(1);
}

std::optional<Instant> Marker::deadline() const {
  return whole_size_ > 0 ? std::optional(held_since_.steady + kLongestStall) : std::nullopt;
}

void Marker::release_lines() {
  cues_.read(std::string_view(held_).substr(0, whole_size_), held_since_);
  held_.erase(0, std::exchange(whole_size_, 0));
}

}  // namespace fifomux::run
