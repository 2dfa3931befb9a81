#include "parse/entry_writer.hpp"

namespace fifomux {

void EntryWriter::note_entry(const Entry& entry) {
  above_ = {entry.shape == Shape::kRow     ? Above::Last::kRow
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
  framer_.blank_line(line);
}

void EntryWriter::other_line() {
  above_ = {};
  framer_.other_line();
}

void EntryWriter::tick_line() {
  above_ = {};
  framer_.tick_line();
}

void EntryWriter::title_line(const Line& line, const Section& section) {
  above_ = {};
  framer_.title_line(section);
  report_.explain(line, "title of the section " + section.name);
}

void EntryWriter::unknown_title(const Line& line) {
  above_ = {};
  framer_.unknown_line(line.text);
  report_.explain(line, "title");
}

void EntryWriter::skip(const Line& line, Skip why) {
  if (why == Skip::kNoValue || why == Skip::kColumns) {
    above_ = {};
    framer_.unknown_line(line.text);
  } else {
    // A row that cannot be read is still part of its block: the rows after it are no new one.
    framer_.miss_rows();
  }
  report_.skipped(line, why);
}

void EntryWriter::after(BlockFramer::Ended ended) {
  if (ended != BlockFramer::Ended::kNothing) above_.last = Above::Last::kNoEntry;
  if (ended == BlockFramer::Ended::kBlockAndBlanks) above_.blanks = 0;
}

void EntryWriter::long_silence() {
  // The stacks of the last tick say nothing about the first line of this one.
  if (above_.is_among_stacks()) above_.last = Above::Last::kOtherEntry;
  after(framer_.long_silence());
}

void EntryWriter::restart() {
  above_ = {};
  has_entries_ = false;
  framer_.restart();
}

}  // namespace fifomux
