#include "run/tick_writer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace fifomux::run {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeResolution = 10ms;

}  // namespace

std::string as_text(std::string_view lines) {
  return mark::line_of(mark::Text{}).append(lines) + mark::line_of(mark::Data{});
}

void TickWriter::mark_time(Moment printed) {
  out_.append(mark::line_of(mark::Time{printed.wall, run_, tick_}));
  last_time_mark_ = printed.steady;
}

void TickWriter::begin_tick(TickBuffer::Kind kind, Moment printed, std::string names) {
  out_.begin_tick(kind, std::move(names));
  ++tick_;
  mark_time(printed);
  last_lines_.reset();
}

void TickWriter::start(mark::Start tracer, Moment now) {
  run_ = std::max<std::int64_t>(run_ + 1, now.wall.time_since_epoch().count());
  begin_tick(TickBuffer::Kind::kStart, now);
  out_.append(mark::line_of(start_ = std::move(tracer)));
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

void TickWriter::add_totals(std::string names, const std::string& text, std::size_t lines,
                            Moment printed) {
  begin_tick(TickBuffer::Kind::kTotals, printed, std::move(names));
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

void TickWriter::add_lines(std::string_view lines, bool is_text, Moment printed) {
  if (begins_tick(lines, printed)) {
    begin_tick(TickBuffer::Kind::kLines, printed);
  } else if (printed.steady - last_time_mark_ >= kTimeResolution) {
    mark_time(printed);
  }
  last_lines_ = printed.steady;
  const auto count = static_cast<std::size_t>(std::ranges::count(lines, '\n'));
  is_text ? out_.append(as_text(lines), count) : out_.append(lines, count);
}

}  // namespace fifomux::run
