#include "parse/block_framer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "parse/text.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kAnyBlanks = SIZE_MAX;

std::optional<std::uint64_t> hash_of(const TableHeader* header) {
  return header != nullptr ? std::optional(header->hash) : std::nullopt;
}

}  // namespace

BlockFramer::BlockFramer(const ParseSettings& settings, ParseReport& report,
                         BlockReceiver& receiver)
    : settings_(settings),
      report_(report),
      receiver_(receiver),
      sections_(settings.sections),
      delimits_blocks_(settings_delimit_blocks()) {}

bool BlockFramer::settings_delimit_blocks() const {
  return !settings_.end.empty() || settings_.format == Format::kDtrace2wf;
}

void BlockFramer::restart() {
  end_block();
  close_burst(SectionsHint::End::kSilence);
  sections_.start_tick();
  tables_.restart();
  blanks_ = 0;
  text_seen_ = false;
  delimits_blocks_ = settings_delimit_blocks();
}

/// Two symbols can print alike, and so can two processes' stacks. Where the input delimits its
/// blocks, such rows are added up; elsewhere a repeat is the only sign of the next tick.
BlockFramer::Repeat BlockFramer::repeat_of(const Entry& entry, Key key) const {
  if (entry.shape == Shape::kEvent) return Repeat::kAdds;
  if (entry.delimits_ticks && key.has_detail()) return Repeat::kAdds;
  if (entry.header != nullptr) return Repeat::kEndsBlock;
  if (!delimits_blocks_ || key.empty() || tables_.is_in_dump()) return Repeat::kEndsBlock;
  if (entry.shape != Shape::kRow) {
    return entry.default_widths && key.has_detail() ? Repeat::kAdds : Repeat::kEndsBlock;
  }
  return entry.default_widths ? Repeat::kAdds : Repeat::kAddsUnlessPaused;
}

/// Judges by the entry's shape and the blank lines before it, and not by whether its key repeats.
bool BlockFramer::could_continue_block(const Entry& entry, Key key) const {
  if (state_ == State::kClosed) return false;
  if ((entry.shape == Shape::kMap) != (shape_ == Shape::kMap)) return false;
  if (entry.shape == Shape::kMap && entry.aggregation != aggregation_) return false;
  if (header_hash_ != hash_of(entry.header)) return false;
  const bool blanks_decide = inner_blanks_ != kAnyBlanks || entry.shape != shape_;
  if (blanks_decide && blanks_ > (entry.owns_blank ? 1 : 0)) return false;
  // A keyless aggregation has one entry.
  return entry.shape != Shape::kHistogram || !key.empty();
}

bool BlockFramer::continues_block(const Entry& entry, const HashedKey& key) {
  if (!could_continue_block(entry, key.key)) return false;
  if (!entry.aggregation.empty()) select(entry.aggregation);
  const Repeat repeat = repeat_of(entry, key.key);
  if (repeat != Repeat::kAddsUnlessPaused || state_ == State::kOpen) {
    return count_continuing(entry, {&key, 1}) == 1;
  }
  if (seen_.add_until_repeat({&key, 1}, aggregation_hash_) == 1) return true;
  // A key repeats after a pause with no blank line, so blank lines do not delimit blocks after all.
  delimits_blocks_ = settings_delimit_blocks();
  return false;
}

/// How many of `keys` belong to the open block, if no pause came before them.
std::size_t BlockFramer::count_continuing(const Entry& entry, std::span<const HashedKey> keys) {
  if (keys.empty()) return 0;
  const Repeat repeat = repeat_of(entry, keys.front().key);
  if (repeat == Repeat::kEndsBlock) return seen_.add_until_repeat(keys, aggregation_hash_);
  if (repeat == Repeat::kAddsUnlessPaused) seen_.add(keys, aggregation_hash_);
  return keys.size();
}

void BlockFramer::select(std::string_view aggregation) {
  if (aggregation == aggregation_) return;
  aggregation_ = aggregation;
  // This is added to each key's hash, so it must be hashed differently. Otherwise the name a with
  // the key b would collide with the name b with the key a.
  aggregation_hash_ = aggregation.empty() ? 0 : combine_hashes(stable_hash(aggregation), 1);
}

void BlockFramer::begin_block(const Entry& entry, const HashedKey& key) {
  end_block();
  if (blanks_ > 0 && (entry.default_widths || (entry.indented && !text_seen_))) {
    delimits_blocks_ = true;
  }
  if (std::exchange(tick_due_, false)) sections_.start_tick();
  name_block(entry);
  header_hash_ = hash_of(entry.header);
  seen_.add({&key, 1}, aggregation_hash_);
}

void BlockFramer::name_block(const Entry& entry) {
  const bool is_named = entry.shape == Shape::kMap || !entry.aggregation.empty();
  const auto newlines = entry.default_widths
                            ? std::optional(blanks_ - (entry.owns_blank && blanks_ > 0 ? 1 : 0))
                            : std::nullopt;
  // A name from --sections outranks the table's own, but a table with a header is still needed
  // for its tags.
  const bool is_table = entry.header != nullptr || (!is_named && sections_.empty());
  table_ = is_table ? &tables_.name_block(entry.header, newlines) : nullptr;
  if (is_named) return select(entry.aggregation);
  if (!sections_.empty()) {
    select(sections_.name_block(newlines));
    if (sections_.wrapped_around()) receiver_.end_tick();
    return;
  }
  select(settings_.names_all_tables ? std::string_view(table_->own_name) : "");
  if (delimits_blocks_ && entry.header == nullptr) hint_.begin_block(*table_);
}

void BlockFramer::begin_entry(const Entry& entry, const HashedKey& key) {
  if (!continues_block(entry, key)) begin_block(entry, key);
  state_ = State::kOpen;
  shape_ = entry.shape;
  blanks_ = 0;
  tick_due_ = false;
  text_seen_ = true;
  entries_own_blanks_ |= entry.owns_blank && !key.key.empty();
  // Any number of blank lines may stand round a formatted histogram, or round an event's stack.
  const bool formatted = (entry.shape == Shape::kHistogram && !entry.default_widths) ||
                         (entry.shape == Shape::kEvent && entry.header != nullptr);
  inner_blanks_ = formatted ? kAnyBlanks : entries_own_blanks_ && !key.key.empty() ? 1 : 0;
}

void BlockFramer::add_rows(const Entry& entry, const RowBatch& rows, Line lines) {
  for (std::size_t first = 0; first < rows.size();) {
    begin_entry(entry, rows.keys[first]);
    RowBatch in_block =
        rows.slice(first, 1 + count_continuing(entry, rows.keys.subspan(first + 1)));
    in_block.are_events = entry.shape == Shape::kEvent;
    receiver_.add(name(), in_block);
    if (hint_.is_watching() && !rows.names.empty()) {
      hint_.note_last_row(in_block.keys.back(),
                          in_block.values[in_block.size() * rows.names.size() - 1]);
    }
    if (report_.explaining()) explain_rows(entry, in_block, lines);
    first += in_block.size();
  }
}

/// Takes a line from `lines` for each row. Rows from one line of JSON all have its number.
void BlockFramer::explain_rows(const Entry& entry, const RowBatch& rows, Line& lines) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::string meaning = entry.shape == Shape::kEvent ? "event:" : "row:";
    if (entry.shape == Shape::kMap || !entry.aggregation.empty()) {
      meaning += fmt::format(" name \"{}\"", entry.aggregation);
    }
    meaning += describe_key(rows.keys[row].key);
    for (std::size_t at = row * rows.names.size(); const ValueName& each : rows.names) {
      const Number value = rows.values[at++];
      meaning += fmt::format(" {} {}", each.text.empty() ? "value" : each.text,
                             value == Number(Values::kAbsent) ? "none" : value.text());
    }
    const std::uint64_t number = contains(lines.text, "\n") ? lines.number++ : lines.number;
    report_.explain({take_until(lines.text, '\n'), number}, meaning);
  }
}

void BlockFramer::add_to_entry(const HashedKey& key, ValueName value_name,
                               const Histogram& histogram) {
  state_ = State::kOpen;
  receiver_.add(name(), key, value_name, histogram);
  if (hint_.is_watching()) hint_.note_last_row(key, Number(histogram.count()));
}

void BlockFramer::add_to_entry(const HashedKey& key, ValueName value_name, const Number& value) {
  state_ = State::kOpen;
  receiver_.add(name(), RowBatch::of(key, {&value_name, 1}, {&value, 1}));
}

void BlockFramer::blank_line(const Line& line) {
  ++blanks_;
  const bool ends = state_ != State::kClosed && blanks_ - 1 == inner_blanks_;
  report_.explain(line, ends ? "end of block" : "blank");
  if (!ends) return;
  delimits_blocks_ |= shape_ != Shape::kMap;
  // Only a pause, for this could yet be the newline that opens a hex dump or a stack.
  if (state_ == State::kOpen) receiver_.pause_blocks();
  state_ = State::kPaused;
}

void BlockFramer::end_block() {
  if (state_ == State::kClosed) return;
  if (state_ == State::kOpen) report_.explain({}, "end of block");
  state_ = State::kClosed;
  seen_.clear();
  hint_.end_block();
  receiver_.end_blocks();
}

void BlockFramer::other_line() {
  end_block();
  blanks_ = 0;
  text_seen_ = true;
}

void BlockFramer::tick_line(TableNames::Tick tick) {
  other_line();
  close_burst(SectionsHint::End::kTickLine);
  sections_.start_tick();
  tables_.start_tick(tick);
  receiver_.end_tick();
}

void BlockFramer::title_line(const Section& section) {
  other_line();
  sections_.title(section);
}

void BlockFramer::unknown_line(std::string_view text) {
  other_line();
  sections_.other_text(text);
}

void BlockFramer::close_burst(SectionsHint::End end) {
  if (!hint_.end_burst(end)) return;
  report_.advise(
      Advice::kSections,
      "several unnamed blocks keep arriving together; if they are different aggregations, "
      "their series collide, so name them with --sections, as in --sections reads,writes, or with "
      "\"sections\" in a rule");
}

BlockFramer::Ended BlockFramer::pause() {
  close_burst(SectionsHint::End::kSilence);
  if (state_ == State::kOpen) {
    report_.explain({}, "end of block, by silence");
    receiver_.pause_blocks();
    state_ = State::kPaused;
  }
  // Blank lines after a tick's last block are no empty blocks of the next.
  const bool tick_is_over = !sections_.empty() && sections_.tick_is_complete() && blanks_ > 0;
  if (!tick_is_over && shape_ != Shape::kEvent) return Ended::kNothing;
  end_block();
  if (!tick_is_over) return Ended::kBlock;
  blanks_ = 0;
  return Ended::kBlockAndBlanks;
}

BlockFramer::Ended BlockFramer::long_silence() {
  tick_due_ = true;
  tables_.expect_tick();
  if (delimits_blocks_ && shape_ != Shape::kMap && blanks_ == 0) return Ended::kNothing;
  end_block();
  blanks_ = 0;
  return Ended::kBlockAndBlanks;
}

void BlockFramer::persist(Archive& archive) {
  archive(sections_, tables_, state_, shape_, aggregation_, aggregation_hash_, header_hash_, seen_,
          inner_blanks_, blanks_, tick_due_, delimits_blocks_, text_seen_, entries_own_blanks_);
  const auto table = archive.pass(table_ != nullptr ? std::optional(table_->id) : std::nullopt);
  table_ = table ? tables_.find(*table) : nullptr;
}

}  // namespace fifomux
