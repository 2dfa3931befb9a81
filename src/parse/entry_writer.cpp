#include "parse/entry_writer.hpp"

#include "parse/decoration.hpp"
#include "parse/text.hpp"

namespace fifomux {

void EntryWriter::resolve_preamble(Preamble::Next next) {
  if (preamble_.empty()) return;
  if (const std::string title = preamble_.resolve(next); !title.empty()) {
    framer_.tables().title(title);
  }
}

void EntryWriter::note_entry(const Entry& entry) {
  resolve_preamble(Preamble::Next::kEntry);
  is_among_events_ = entry.shape == Shape::kEvent;
  const auto row = entry.default_widths ? Above::Last::kDefaultRow : Above::Last::kFormattedRow;
  above_ = {entry.shape == Shape::kRow     ? row
            : entry.shape == Shape::kStack ? Above::Last::kStack
                                           : Above::Last::kOtherEntry};
  has_entries_ = true;
  has_seen_default_widths_ |= entry.default_widths;
}

void EntryWriter::add_rows(const Entry& entry, const RowBatch& rows, const Line& lines) {
  note_entry(entry);
  rows_ += rows.size();
  uncounted_rows_ = 0;
  framer_.add_rows(entry, rows, lines);
}

void EntryWriter::add_row(const Entry& entry, Key key, const Number& value, const Line& line) {
  const HashedKey hashed(key);
  const ValueName unnamed;
  add_rows(entry, RowBatch::of(hashed, {&unnamed, 1}, {&value, 1}), line);
}

void EntryWriter::begin_entry(const Entry& entry, Key key) {
  note_entry(entry);
  uncounted_rows_ = 1;
  framer_.begin_entry(entry, HashedKey(key));
}

void EntryWriter::end_block() {
  above_.last = Above::Last::kNoEntry;
  framer_.end_block();
}

void EntryWriter::blank_line(const Line& line) {
  ++above_.blanks;
  if (!preamble_.empty()) preamble_.add(line, Preamble::Kind::kBlank);
  framer_.blank_line(preamble_.empty() ? line : Line{});
}

void EntryWriter::other_line() {
  resolve_preamble(Preamble::Next::kNothing);
  above_ = {};
  framer_.other_line();
}

void EntryWriter::tick_line(TableNames::Tick tick) {
  // A header that is printed once can stand above the time of the first tick.
  if (!preamble_.may_end_in_header()) resolve_preamble(Preamble::Next::kNothing);
  above_ = {};
  framer_.tick_line(tick);
}

void EntryWriter::header_line(const Line& line) {
  // A title can be made of the words of headings. A last comma among others is that of CSV.
  if (const std::string_view text = trim(line.text);
      text.ends_with(':') ||
      (text.ends_with(',') && !contains(text.substr(0, text.size() - 1), ","))) {
    return unknown_title(line);
  }
  resolve_preamble(Preamble::Next::kHeader);
  if (!is_rule(line.text)) framer_.tables().forget_header();
  other_line();
  report_.explain(line, "header");
}

void EntryWriter::confirm_header(std::uint64_t number) {
  if (const std::string title = preamble_.resolve_as_header(number); !title.empty()) {
    framer_.tables().title(title);
  }
}

void EntryWriter::timed_line(const Line& line, Preamble::Kind kind, Skip why) {
  tick_line();
  preamble_.add(line, kind, why);
}

void EntryWriter::title_line(const Line& line, const Section& section) {
  resolve_preamble(Preamble::Next::kNothing);
  above_ = {};
  framer_.title_line(section);
  report_.explain(line, "title of the section " + section.name);
}

void EntryWriter::unknown_title(const Line& line) {
  resolve_preamble(Preamble::Next::kNothing);
  framer_.tables().forget_header();
  framer_.tables().title(line.text);
  above_ = {};
  framer_.unknown_line(line.text);
  report_.explain(line, "title");
}

void EntryWriter::skip(const Line& line, Skip why) {
  if (why == Skip::kNoValue || why == Skip::kColumns) {
    preamble_.add(line, above_.is_row() ? Preamble::Kind::kTextUnderRow : Preamble::Kind::kText,
                  why);
    above_ = {};
    return framer_.unknown_line(line.text);
  }
  // A row that cannot be read is still part of its block: the rows after it are no new one.
  resolve_preamble(Preamble::Next::kNothing);
  framer_.miss_rows();
  report_.skipped(line, why);
}

void EntryWriter::pause() {
  if (!preamble_.may_end_in_header()) resolve_preamble(Preamble::Next::kNothing);
  forget_ended(framer_.pause());
}

void EntryWriter::forget_ended(BlockFramer::Ended ended) {
  if (ended != BlockFramer::Ended::kNothing) above_.last = Above::Last::kNoEntry;
  if (ended == BlockFramer::Ended::kBlockAndBlanks) above_.blanks = 0;
}

void EntryWriter::long_silence() {
  // The stacks of the last tick say nothing about the first line of this one.
  if (above_.is_among_stacks()) above_.last = Above::Last::kOtherEntry;
  forget_ended(framer_.long_silence());
}

void EntryWriter::restart() {
  resolve_preamble(Preamble::Next::kNothing);
  above_ = {};
  has_entries_ = false;
  framer_.restart();
}

}  // namespace fifomux
