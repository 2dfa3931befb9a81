#include "parse/block_framer.hpp"

#include <algorithm>
#include <utility>

#include "metric/key.hpp"

namespace fifomux {
namespace {

using Shape = Entry::Shape;

constexpr std::size_t kAnyBlanks = SIZE_MAX;
constexpr unsigned kCrowdedBurstsToWarn = 3;

}  // namespace

BlockFramer::BlockFramer(const ParseSettings& settings, ParseReport& report,
                         BlockReceiver& receiver)
    : settings_(settings), report_(report), receiver_(receiver), sections_(settings.sections) {
  restart();
}

void BlockFramer::restart() {
  end_block();
  close_burst();
  sections_.start_tick();
  blanks_ = 0;
  text_seen_ = has_entries_ = false;
  separated_ = !settings_.end.empty() || settings_.format == Format::kDtrace2wf;
}

/// Two symbols can print alike, and so can two processes' stacks. Where the stream marks the ends
/// of its blocks, such rows are added; elsewhere a repeat is the only sign of the next tick.
bool BlockFramer::may_repeat(const Entry& entry) const {
  if (entry.shape == Shape::kEvent) return true;
  if (!separated_ || entry.key.empty()) return false;
  return entry.shape == Shape::kRow || (entry.plain && entry.key.find(kDetailMark) != kNowhere);
}

bool BlockFramer::continues_block(const Entry& entry) {
  if (state_ == State::kClosed) return false;
  if ((entry.shape == Shape::kMap) != (shape_ == Shape::kMap)) return false;
  if (entry.shape == Shape::kMap && entry.aggregation != aggregation_) return false;
  const bool blanks_decide = inner_blanks_ != kAnyBlanks || entry.shape != shape_;
  if (blanks_decide && blanks_ > (entry.owns_blank ? 1 : 0)) return false;
  // A keyless aggregation has one entry.
  if (entry.shape == Shape::kHistogram && entry.key.empty()) return false;

  if (!entry.aggregation.empty() && entry.aggregation != aggregation_) select(entry.aggregation);
  const bool repeats_add = may_repeat(entry);
  if (repeats_add && (entry.plain || entry.shape == Shape::kEvent)) return true;
  if (is_new_key(entry.key)) return true;
  if (!repeats_add || state_ == State::kOpen) return repeats_add;
  // The same key after a pause, with no separator: those seen so far were decoration.
  separated_ = !settings_.end.empty() || settings_.format == Format::kDtrace2wf;
  return false;
}

void BlockFramer::select(std::string_view aggregation) {
  if (aggregation != aggregation_) {
    aggregation_ = aggregation;
    key_seed_ = process_seed() ^ (aggregation.empty() ? 0 : hash(aggregation, process_seed()));
  }
  receiver_.select(aggregation);
}

void BlockFramer::begin_block(const Entry& entry) {
  end_block();
  if (blanks_ > 0 && (entry.plain || (entry.indented && !text_seen_))) separated_ = true;
  if (std::exchange(tick_due_, false)) sections_.start_tick();
  if (entry.shape == Shape::kMap || !entry.aggregation.empty()) {
    select(entry.aggregation);
  } else {
    const std::size_t newlines = blanks_ - (entry.owns_blank && blanks_ > 0 ? 1 : 0);
    select(sections_.name_block(entry.plain ? std::optional(newlines) : std::nullopt));
    if (sections_.went_round()) receiver_.end_tick();
    if (separated_ && sections_.empty()) ++unnamed_in_burst_;
  }
  is_new_key(entry.key);
}

void BlockFramer::admit(const Entry& entry) {
  if (!continues_block(entry)) begin_block(entry);
  state_ = State::kOpen;
  shape_ = entry.shape;
  plain_ = entry.plain;
  blanks_ = 0;
  tick_due_ = false;
  text_seen_ = has_entries_ = true;
  entries_own_blanks_ |= entry.owns_blank && !entry.key.empty();
  // A format can put any number of blank lines round a histogram.
  const bool formatted = entry.shape == Shape::kHistogram && !entry.plain;
  inner_blanks_ = formatted ? kAnyBlanks : entries_own_blanks_ && !entry.key.empty() ? 1 : 0;
}

std::size_t BlockFramer::admit_run(std::span<const Row> rows) {
  if (state_ != State::kOpen || blanks_ > 0) return 0;
  if (shape_ == Shape::kRow && separated_) return rows.size();
  const auto is_new = [&](const Row& row) {
    return seen_.insert(hash(row.digest, row.key.size(), key_seed_));
  };
  return static_cast<std::size_t>(std::ranges::find_if_not(rows, is_new) - rows.begin());
}

void BlockFramer::resume() { state_ = State::kOpen; }

void BlockFramer::add(const Entry& entry, const Number& value) {
  admit(entry);
  if (value.fits_int64()) {
    const Row row{entry.key, static_cast<std::int64_t>(value.integer()), Digest::of(entry.key)};
    receiver_.add({&row, 1});
  } else {
    receiver_.add(entry.key, {}, value);
  }
}

void BlockFramer::blank_line(const Line& line) {
  ++blanks_;
  const bool ends = state_ != State::kClosed && blanks_ - 1 == inner_blanks_;
  report_.explain(line, ends ? "end of block" : "blank");
  if (!ends) return;
  separated_ |= shape_ != Shape::kMap;
  // Only a pause, for this could yet be the newline that opens a hex dump or a stack.
  if (state_ == State::kOpen) receiver_.pause_blocks();
  state_ = State::kPaused;
}

void BlockFramer::end_block() {
  if (state_ == State::kClosed) return;
  if (state_ == State::kOpen) report_.explain({}, "end of block");
  state_ = State::kClosed;
  seen_.clear();
  receiver_.end_blocks();
}

void BlockFramer::other_line() {
  end_block();
  blanks_ = 0;
  text_seen_ = true;
}

void BlockFramer::tick_line() {
  other_line();
  close_burst();
  sections_.start_tick();
  receiver_.end_tick();
}

bool BlockFramer::title_line(const Line& line) {
  const Section* section = sections_.read_title(line.text);
  if (section == nullptr) return false;
  other_line();
  report_.explain(line, "title of the section " + section->name);
  return true;
}

void BlockFramer::unknown_title(const Line& line) {
  other_line();
  sections_.other_text(line.text);
  report_.explain(line, "title");
}

void BlockFramer::skip(const Line& line, Skip why) {
  // A row that cannot be read is still part of its block: the rows after it are no new one.
  const bool is_row = why != Skip::kNoValue && why != Skip::kColumns;
  if (is_row) {
    receiver_.miss_rows();
  } else {
    other_line();
    sections_.other_text(line.text);
  }
  report_.skipped(line, why);
}

void BlockFramer::close_burst() {
  if (unnamed_in_burst_ == 0) return;
  crowded_bursts_ = unnamed_in_burst_ > 1 ? crowded_bursts_ + 1 : 0;
  unnamed_in_burst_ = 0;
  if (crowded_bursts_ == kCrowdedBurstsToWarn) report_.blocks_need_names();
}

void BlockFramer::pause() {
  close_burst();
  if (state_ == State::kOpen) {
    report_.explain({}, "end of block, by silence");
    receiver_.pause_blocks();
    state_ = State::kPaused;
  }
  if (shape_ == Shape::kEvent) end_block();
  // Blank lines after a tick's last block are no empty blocks of the next.
  if (!sections_.empty() && sections_.tick_is_complete() && blanks_ > 0) {
    end_block();
    blanks_ = 0;
  }
}

void BlockFramer::long_silence() {
  if (!separated_ || shape_ == Shape::kMap || blanks_ > 0) end_block();
  blanks_ = 0;
  tick_due_ = true;
}

}  // namespace fifomux
