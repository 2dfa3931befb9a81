#include "parse/tracers/held_line.hpp"

#include "parse/recognise/dtrace_lines.hpp"
#include "parse/recognise/infer_layout.hpp"
#include "parse/tracers/bpftrace.hpp"
#include "parse/tracers/stack_key.hpp"

namespace fifomux {

HeldRow::HeldRow(const ScannedRows& scanned, std::size_t row, const Layout& layout)
    : key(scanned.rows.keys[row].key),
      aggregation(scanned.name(row)),
      shape(layout.shape),
      default_widths(layout.default_widths) {
  for (std::size_t at = row * scanned.rows.width; values.size() < scanned.rows.width; ++at) {
    values.push_back(scanned.rows.values[at]);
  }
}

void HeldRow::persist(Archive& archive) {
  archive(key, aggregation);
  if (archive.is_of_release_2()) Release2::load(archive, *this);
  archive(values, shape, default_widths);
}

bool HeldLineRules::has_known_row_key(const HeldRow& row) const {
  return known_row_key_ && known_row_key_->key() == row.key.key();
}

bool HeldLineRules::may_be_title(const HeldLine& held) const {
  const HeldRow* row = held.row();
  if (row == nullptr) {
    return held.is_skipped_as(Skip::kNoValue) || held.is_skipped_as(Skip::kColumns) ||
           held.is_skipped_as(Skip::kIdentifier);
  }
  if (row->shape == Shape::kEvent || context_.settings.separator) return false;
  const Above& above = context_.out.above();
  // A lone value after two newlines may be an empty stack, if a stack follows it.
  if (row->default_widths) {
    return row->is_lone_value() && held.blanks == 0 &&
           above.blanks > (above.is_among_stacks() ? 0 : 1);
  }
  if (key_lines_look_like_rows_) return true;
  // A title such as " CPU 2" looks like a row. Holding a row delays the end of its block, so once
  // an input has had real rows, only a line that is worded like a title and has a new key is held.
  return !above.is_entry() &&
         (!known_row_key_ || (is_prose(held.text) && !has_known_row_key(*row)));
}

bool HeldLineRules::holds_past_blank(const HeldLine& held) const {
  // printa() and an empty key each put a blank line between a title and its histogram. This allows
  // for one more.
  constexpr std::size_t kMostBlanksAfterTitle = 3;
  return held.blanks < kMostBlanksAfterTitle && may_be_title(held);
}

bool HeldLineRules::holds_through_pause(const HeldLine& held, std::string_view unfinished) const {
  if (context_.out.above().is_row()) return false;
  const std::string_view start = trim_left(unfinished);
  const bool header_has_begun =
      !unfinished.empty() &&
      (std::string_view("value").starts_with(start) || start.starts_with("value  "));
  const bool frame_has_begun = contains(start, "`");
  if (header_has_begun || frame_has_begun) return true;
  const bool is_like_section = contains(held.text, " = ");  // bcc's "disk = 3"
  if (held.row() == nullptr) return is_like_section || (has_key_lines_ && may_be_title(held));
  return key_lines_look_like_rows_ || (is_like_section && !has_known_row_key(*held.row()));
}

bool HeldLineRules::is_title_of_histogram(const HeldLine& held) const {
  if (held.blanks == 0 || held.row() == nullptr) return true;
  // A title that looks like a row stands alone, and is worded like one or is close above.
  return !held.row()->default_widths && !context_.out.above().is_row() &&
         (held.blanks == 1 || is_prose(held.text));
}

bool HeldLineRules::is_keys_of_empty_stack(const HeldLine& held) const {
  const bool is_whole_row = held.row() != nullptr && held.row()->default_widths;
  return held.blanks == 0 && (!is_whole_row || context_.out.above().is_among_stacks()) &&
         dtrace::split_keys(held.text);
}

void HeldLineRules::learn_key_line(const HeldLine& held) {
  has_key_lines_ = true;
  key_lines_look_like_rows_ |= held.row() != nullptr;
}

/// A lone value is that of an empty stack or of a keyless aggregation. Only the lines around it
/// tell which.
bool HeldLineRules::is_empty_stack(const HeldLine& held, Next next) const {
  if (next == Next::kStack && held.blanks == 1) return true;
  if (has_keyless_values_ || context_.settings.sections.size() > 1) return false;
  const Above& above = context_.out.above();
  return above.blanks == 1 ? above.is_among_stacks() : context_.has_stacks && above.blanks > 1;
}

void HeldLineRules::write_rows(Entry entry, const RowBatch& rows, const Line& lines) {
  entry.values = context_.listed_values(rows.width);
  if (!entry.default_widths && !context_.out.above().is_entry()) {
    known_row_key_.emplace(rows.keys.front().key);
  }
  context_.out.add_rows(entry, rows, lines);
}

void HeldLineRules::write_row(const HeldLine& held, const HeldRow& row, Next next) {
  const auto write_as = [&](const Entry& entry, Key key) {
    write_rows(entry, RowBatch::of(HashedKey(key), {row.values.data(), row.values.size()}),
               held.line());
  };
  if (row.is_lone_value() && is_empty_stack(held, next)) {
    StackKey empty;
    empty.end_stack_even_if_empty();
    return write_as({.shape = Shape::kStack, .default_widths = true, .owns_blank = true},
                    empty.finish().key());
  }
  has_keyless_values_ |= row.is_lone_value();
  write_as({.shape = row.shape,
            .aggregation = row.aggregation,
            .default_widths = row.default_widths,
            .indented = is_blank(held.text[0])},
           row.key.key());
}

/// printa() opens with a newline. If "tick 7" stands just above its rows, that newline ended it, so
/// it is a label that was printed without one. Its key is kept, for ticks that have no rows.
bool HeldLineRules::is_label_of_printa(const HeldLine& held, const HeldRow& row, Next next) {
  if (row.default_widths || row.shape != Shape::kRow || !context_.settings.columns.empty() ||
      !is_prose(held.text)) {
    return false;
  }
  // Under a row it may be the last of its table, unless it is a known label under the last tick.
  if (const Above& above = context_.out.above(); above.is_row()) {
    return above.last == Above::Last::kDefaultRow && is_key_of_label(row.key.key());
  }
  if (next == Next::kDefaultRow && held.blanks == 0) label_key_ = row.key;
  return is_key_of_label(row.key.key());
}

void HeldLineRules::write(const HeldLine& held, Next next) {
  if (const HeldRow* row = held.row()) {
    is_label_of_printa(held, *row, next) ? context_.out.unknown_title(held.line())
                                         : write_row(held, *row, next);
  } else if (may_be_title(held) && trim_right(held.text).ends_with(':')) {
    context_.out.unknown_title(held.line());
  } else {
    context_.out.skip(held.line(), std::get<Skip>(held.reading));
  }
}

}  // namespace fifomux
