#include "parse/stack_entry.hpp"

#include <algorithm>
#include <utility>

#include "parse/infer_layout.hpp"
#include "parse/text.hpp"
#include "parse/tracers/dtrace.hpp"

namespace fifomux {

void StackEntry::end_dump() {
  if (!dump_) return;
  key_.add_keys(
      KeyBuilder::of_one_part(std::string_view(*dump_).substr(0, dump_->find('\0'))).key());
  dump_.reset();
}

StackEntry::Step StackEntry::read(const Line& line, ReadContext& context) {
  const auto more = [&](std::string_view meaning) {
    context.report.explain(line, meaning);
    return Step::kMore;
  };
  if (dump_ && dtrace::read_dump_line(line.text, *dump_)) {
    dump_->resize(std::min<std::size_t>(dump_->size(), context.settings.max_line));
    return more("hex dump of a key");
  }
  end_dump();
  if (doubtful_ && dtrace::read_header(line.text) != dtrace::Header::kHistogram) {
    return Step::kNotMine;
  }

  const std::string_view text = trim(line.text);
  if (text.empty()) {
    if (std::exchange(after_blank_, true)) return Step::kNotMine;
    // It opens a second stack, or ends the keys of a histogram.
    key_.end_stack();
    return more("blank");
  }
  if (dtrace::is_dump_heading(line.text)) {
    dump_.emplace();
    after_blank_ = false;
    return more("heading of a hex dump");
  }
  if (text.starts_with("[ ") && text.ends_with(" ]")) return more("note on a frame");
  return key_.size() < context.settings.max_line ? read_text(line, context) : Step::kNotMine;
}

/// A frame, further keys, or the value or the header that completes the key.
StackEntry::Step StackEntry::read_text(const Line& line, ReadContext& context) {
  if (dtrace::read_header(line.text) == dtrace::Header::kHistogram) return Step::kHistogram;
  const bool follows_blank = std::exchange(after_blank_, false);
  std::string_view others = line.text;
  const bool ends_in_number = is_number(take_last_word(others));
  if (!ends_in_number && (is_blank(line.text[0]) || dtrace::is_bare_frame(line.text)) &&
      !is_blank(line.text.back())) {
    key_.add_frame(line.text);
    context.report.explain(line, "frame");
    return Step::kFrame;
  }
  if (const auto rest =
          ends_in_number ? infer_end_of_stack(line.text, context.settings) : std::nullopt) {
    if (follows_blank) key_.end_stack_even_if_empty();
    write(line, *rest, context);
    return Step::kWritten;
  }
  const auto keys = infer_keys(line.text, context.settings);
  if (!keys || !keys->layout.default_widths) return Step::kNotMine;
  if (dtrace::split_row(line.text)) doubtful_ = {std::string(line.text), line.number};
  const Key key = context.scanner.key_of(*keys);
  key_.add_keys(key);
  if (context.report.explaining()) {
    context.report.explain(line, "after a stack:" + describe_key(key));
  }
  return Step::kMore;
}

void StackEntry::write(const Line& line, const CutLine& rest, ReadContext& context) {
  RowBatch row = context.scanner.read(rest).rows;
  key_.add_keys(row.keys.front().key);
  const KeyBuilder whole = key_.finish();
  const HashedKey key(whole.key());
  row.keys = {&key, 1};
  context.out.add_rows({.shape = key.key.folded_stack().empty() ? Shape::kRow : Shape::kStack,
                        .default_widths = rest.layout.default_widths,
                        .owns_blank = owns_blank_},
                       row, line);
}

void StackEntry::abandon(ReadContext& context) const {
  if (doubtful_) return context.out.skip(doubtful_->line(), Skip::kAmbiguous);
  context.out.skip({"(a stack or a hex dump)", first_line_}, Skip::kStray);
  if (after_blank_) context.out.blank_line({});
}

}  // namespace fifomux
