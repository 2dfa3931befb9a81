#include "parse/frame/framer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "parse/recognise/decoration.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kAnyBlanks = SIZE_MAX;

std::optional<std::uint64_t> hash_of(const TableHeader* header) {
  return header != nullptr ? std::optional(header->hash) : std::nullopt;
}

}  // namespace

Framer::Framer(const ParseSettings& settings, ParseReport& report, BlockReceiver& receiver)
    : settings_(settings),
      report_(report),
      receiver_(receiver),
      preamble_(report),
      sections_(settings.sections),
      delimits_blocks_(settings_delimit_blocks()) {}

bool Framer::settings_delimit_blocks() const {
  return !settings_.end.empty() || settings_.format == Format::kDtrace2wf;
}

void Framer::restart() {
  resolve_preamble(Preamble::Next::kNothing);
  close_block();
  close_burst(SectionsHint::End::kSilence);
  sections_.start_tick();
  tables_.restart();
  above_ = {};
  has_entries_ = text_seen_ = false;
  delimits_blocks_ = settings_delimit_blocks();
}

/// Two symbols can print alike, and so can two processes' stacks. Where the input delimits its
/// blocks, such rows are added up; elsewhere a repeat is the only sign of the next tick.
Framer::Repeat Framer::repeat_of(const Entry& entry, Key key) const {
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
bool Framer::could_continue_block(const Entry& entry, Key key) const {
  if (state_ == State::kClosed) return false;
  if ((entry.shape == Shape::kMap) != (shape_ == Shape::kMap)) return false;
  if (entry.shape == Shape::kMap && entry.aggregation != block_.name) return false;
  if (header_hash_ != hash_of(entry.header)) return false;
  const bool blanks_decide = inner_blanks_ != kAnyBlanks || entry.shape != shape_;
  if (blanks_decide && above_.blanks > (entry.owns_blank ? 1 : 0)) return false;
  // A keyless aggregation has one entry.
  return entry.shape != Shape::kHistogram || !key.empty();
}

bool Framer::continues_block(const Entry& entry, const HashedKey& key) {
  if (!could_continue_block(entry, key.key)) return false;
  if (!entry.aggregation.empty()) {
    select(entry.aggregation);
  } else if (entry.header != nullptr) {
    select(first_name_);
  }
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
std::size_t Framer::count_continuing(const Entry& entry, std::span<const HashedKey> keys) {
  if (keys.empty()) return 0;
  const Repeat repeat = repeat_of(entry, keys.front().key);
  if (repeat == Repeat::kEndsBlock) return seen_.add_until_repeat(keys, aggregation_hash_);
  if (repeat == Repeat::kAddsUnlessPaused) seen_.add(keys, aggregation_hash_);
  return keys.size();
}

void Framer::select(std::string_view aggregation) {
  if (aggregation == block_.name) return;
  block_.name = aggregation;
  // This is added to each key's hash, so it must be hashed differently. Otherwise the name a with
  // the key b would collide with the name b with the key a.
  aggregation_hash_ = aggregation.empty() ? 0 : combine_hashes(stable_hash(aggregation), 1);
}

void Framer::begin_block(const Entry& entry, const HashedKey& key) {
  close_block();
  if (above_.blanks > 0 && (entry.default_widths || (entry.indented && !text_seen_))) {
    delimits_blocks_ = true;
  }
  if (std::exchange(tick_due_, false)) sections_.start_tick();
  name_block(entry);
  first_name_ = entry.aggregation.empty() ? block_.name : "";
  header_hash_ = hash_of(entry.header);
  seen_.add({&key, 1}, aggregation_hash_);
}

void Framer::name_block(const Entry& entry) {
  const bool is_named = entry.shape == Shape::kMap || !entry.aggregation.empty();
  const auto newlines =
      entry.default_widths
          ? std::optional(above_.blanks - (entry.owns_blank && above_.blanks > 0 ? 1 : 0))
          : std::nullopt;
  // A name from --sections outranks the table's own, but a table with a header is still needed
  // for its tags.
  const bool is_table = entry.header != nullptr || (!is_named && sections_.empty());
  if (is_table) {
    tables_.name_block(entry.header, newlines, block_);
  } else {
    block_.table.reset();
    block_.labels.reset();
  }
  if (is_named) return select(entry.aggregation);
  if (!sections_.empty()) {
    select(sections_.name_block(newlines));
    if (sections_.wrapped_around()) receiver_.part_blocks();
    return;
  }
  if (!block_.table) return;
  select(settings_.names_all_tables ? std::string_view(block_.table->own_name) : "");
  if (delimits_blocks_ && entry.header == nullptr) hint_.begin_block(block_.table->id);
}

void Framer::resolve_preamble(Preamble::Next next) {
  if (preamble_.empty()) return;
  if (const std::string title = preamble_.resolve(next); !title.empty()) {
    tables_.title(title);
  }
}

void Framer::enter(const Entry& entry, const HashedKey& key) {
  resolve_preamble(Preamble::Next::kEntry);
  if (!continues_block(entry, key)) begin_block(entry, key);
  state_ = State::kOpen;
  shape_ = entry.shape;
  const auto row = entry.default_widths ? Above::Last::kDefaultRow : Above::Last::kFormattedRow;
  above_ = {entry.shape == Shape::kRow     ? row
            : entry.shape == Shape::kStack ? Above::Last::kStack
                                           : Above::Last::kOtherEntry};
  has_entries_ = true;
  is_among_events_ = entry.shape == Shape::kEvent;
  has_seen_default_widths_ |= entry.default_widths;
  tick_due_ = false;
  text_seen_ = true;
  entries_own_blanks_ |= entry.owns_blank && !key.key.empty();
  // Any number of blank lines may stand round a formatted histogram, or round an event's stack.
  const bool formatted = (entry.shape == Shape::kHistogram && !entry.default_widths) ||
                         (entry.shape == Shape::kEvent && entry.header != nullptr);
  inner_blanks_ = formatted ? kAnyBlanks : entries_own_blanks_ && !key.key.empty() ? 1 : 0;
}

const Description& Framer::described(std::span<const ValueName> values) {
  static const ValueName kUnnamed;
  if (values.empty()) values = {&kUnnamed, 1};
  if (!std::ranges::equal(values, block_.values)) {
    block_.values.assign(values.begin(), values.end());
  }
  return block_;
}

void Framer::add_rows(const Entry& entry, const RowBatch& rows, Line lines) {
  rows_ += rows.size();
  uncounted_rows_ = 0;
  for (std::size_t first = 0; first < rows.size();) {
    enter(entry, rows.keys[first]);
    RowBatch in_block =
        rows.slice(first, 1 + count_continuing(entry, rows.keys.subspan(first + 1)));
    in_block.are_events = entry.shape == Shape::kEvent;
    receiver_.add(described(entry.values), in_block);
    if (hint_.is_watching()) {
      hint_.note_last_row(in_block.keys.back(), in_block.values[in_block.size() * rows.width - 1]);
    }
    if (report_.explaining()) explain_rows(entry, in_block, lines);
    first += in_block.size();
  }
}

void Framer::add_row(const Entry& entry, Key key, std::span<const Number> values,
                     const Line& line) {
  add_rows(entry, RowBatch::of(HashedKey(key), values), line);
}

void Framer::begin_entry(const Entry& entry, Key key) {
  uncounted_rows_ = 1;
  enter(entry, HashedKey(key));
}

/// Takes a line from `lines` for each row. Rows from one line of JSON all have its number.
void Framer::explain_rows(const Entry& entry, const RowBatch& rows, Line& lines) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::string meaning = entry.shape == Shape::kEvent ? "event:" : "row:";
    if (entry.shape == Shape::kMap || !entry.aggregation.empty()) {
      meaning += fmt::format(" name \"{}\"", entry.aggregation);
    }
    meaning += describe_key(rows.keys[row].key);
    for (std::size_t at = row * rows.width; const ValueName& each : block_.values) {
      const Number value = rows.values[at++];
      meaning += fmt::format(" {} {}", each.text.empty() ? "value" : each.text,
                             value == Number(Values::kAbsent) ? "none" : value.text());
    }
    const std::uint64_t number = contains(lines.text, "\n") ? lines.number++ : lines.number;
    report_.explain({take_until(lines.text, '\n'), number}, meaning);
  }
}

void Framer::resume_entry() {
  rows_ += std::exchange(uncounted_rows_, 0);
  if (above_.last == Above::Last::kNoEntry) above_.last = Above::Last::kOtherEntry;
  state_ = State::kOpen;
}

void Framer::add_to_entry(Key key, const ValueName& name, const Histogram& histogram) {
  resume_entry();
  const HashedKey hashed(key);
  receiver_.add(described({&name, 1}), hashed, histogram);
  if (hint_.is_watching()) hint_.note_last_row(hashed, Number(histogram.count()));
}

void Framer::add_to_entry(Key key, const ValueName& name, const Number& value) {
  resume_entry();
  receiver_.add(described({&name, 1}), RowBatch::of(HashedKey(key), {&value, 1}));
}

void Framer::blank_line(const Line& line) {
  ++above_.blanks;
  const bool ends = state_ != State::kClosed && above_.blanks - 1 == inner_blanks_;
  if (!preamble_.empty()) preamble_.add(line, Preamble::Kind::kBlank);
  report_.explain(preamble_.empty() ? line : Line{}, ends ? "end of block" : "blank");
  if (!ends) return;
  delimits_blocks_ |= shape_ != Shape::kMap;
  // Only a pause, for this could yet be the newline that opens a hex dump or a stack.
  if (state_ == State::kOpen) receiver_.pause_blocks();
  state_ = State::kPaused;
}

void Framer::close_block() {
  if (state_ == State::kClosed) return;
  if (state_ == State::kOpen) report_.explain({}, "end of block");
  state_ = State::kClosed;
  seen_.clear();
  hint_.end_block();
  receiver_.end_blocks();
}

void Framer::end_block() {
  above_.last = Above::Last::kNoEntry;
  close_block();
}

void Framer::part_from_above() {
  close_block();
  above_ = {};
  text_seen_ = true;
}

void Framer::other_line() {
  resolve_preamble(Preamble::Next::kNothing);
  part_from_above();
}

void Framer::tick_line(TableNames::Tick tick) {
  // A header that is printed once can stand above the time of the first tick.
  if (!preamble_.may_end_in_header()) resolve_preamble(Preamble::Next::kNothing);
  part_from_above();
  close_burst(SectionsHint::End::kTickLine);
  sections_.start_tick();
  tables_.start_tick(tick);
  receiver_.part_blocks();
}

void Framer::header_line(const Line& line) {
  // A title can be made of the words of headings. A last comma among others is that of CSV.
  if (const std::string_view text = trim(line.text);
      text.ends_with(':') ||
      (text.ends_with(',') && !contains(text.substr(0, text.size() - 1), ","))) {
    return unknown_title(line);
  }
  resolve_preamble(is_rule(line.text) ? Preamble::Next::kRule : Preamble::Next::kHeader);
  if (!is_rule(line.text)) tables_.forget_header();
  other_line();
  report_.explain(line, "header");
}

void Framer::confirm_header(std::uint64_t number) {
  if (const std::string title = preamble_.resolve_as_header(number); !title.empty()) {
    tables_.title(title);
  }
}

void Framer::timed_line(const Line& line, Preamble::Kind kind, Skip why) {
  tick_line();
  preamble_.add(line, kind, why);
}

void Framer::title_line(const Line& line, const Section& section) {
  other_line();
  sections_.title(section);
  report_.explain(line, "title of the section " + section.name);
}

/// Text that may be a title, though of no known section.
void Framer::unknown_line(std::string_view text) {
  part_from_above();
  sections_.other_text(text);
}

void Framer::unknown_title(const Line& line) {
  resolve_preamble(Preamble::Next::kNothing);
  tables_.forget_header();
  tables_.title(line.text);
  unknown_line(line.text);
  report_.explain(line, "title");
}

void Framer::skip(const Line& line, Skip why) {
  if (why == Skip::kNoValue || why == Skip::kColumns) {
    preamble_.add(line, above_.is_row() ? Preamble::Kind::kTextUnderRow : Preamble::Kind::kText,
                  why);
    return unknown_line(line.text);
  }
  // A row that cannot be read is still part of its block: the rows after it are no new one.
  resolve_preamble(Preamble::Next::kNothing);
  miss_rows();
  report_.skipped(line, why);
}

void Framer::close_burst(SectionsHint::End end) {
  if (!hint_.end_burst(end)) return;
  report_.advise(
      Advice::kSections,
      "several unnamed blocks keep arriving together; if they are different aggregations, "
      "their series collide, so run their script under fifomux-run, or name them with --sections, "
      "as in --sections reads,writes, or with \"sections\" in a rule");
}

void Framer::pause() {
  if (!preamble_.may_end_in_header()) resolve_preamble(Preamble::Next::kNothing);
  close_burst(SectionsHint::End::kSilence);
  if (state_ == State::kOpen) {
    report_.explain({}, "end of block, by silence");
    receiver_.pause_blocks();
    state_ = State::kPaused;
  }
  // Blank lines after a tick's last block are no empty blocks of the next.
  const bool tick_is_over = !sections_.empty() && sections_.tick_is_complete() && above_.blanks > 0;
  if (tick_is_over || shape_ == Shape::kEvent) end_block();
  if (tick_is_over) above_.blanks = 0;
}

void Framer::long_silence() {
  // The stacks of the last tick say nothing about the first line of this one.
  if (above_.is_among_stacks()) above_.last = Above::Last::kOtherEntry;
  tick_due_ = true;
  tables_.expect_tick();
  if (delimits_blocks_ && shape_ != Shape::kMap && above_.blanks == 0) return;
  close_block();
  above_ = {};
}

void Framer::persist(Archive& archive) {
  archive(preamble_, sections_, tables_, state_, shape_, block_.name, aggregation_hash_,
          header_hash_, seen_, inner_blanks_, above_.blanks, tick_due_, delimits_blocks_,
          text_seen_, entries_own_blanks_);
  archive.is_of_release_2() ? Release2::load(archive, *this)
                            : archive(block_.table, block_.labels, above_.last, first_name_);
  if (archive.is_of_release_2()) first_name_ = block_.name;
  archive(has_entries_, is_among_events_, has_seen_default_widths_, uncounted_rows_);
}

}  // namespace fifomux
