#include "run/cue_reader.hpp"

#include "base/number.hpp"
#include "base/text.hpp"

namespace fifomux::run {
namespace {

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

}  // namespace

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

}  // namespace fifomux::run
