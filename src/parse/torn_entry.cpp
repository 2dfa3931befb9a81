#include "parse/torn_entry.hpp"

#include "parse/text.hpp"
#include "parse/tracers/dtrace.hpp"

namespace fifomux {

TornEntry::Part TornEntry::part_of(std::string_view line) const {
  const std::string_view text = trim(line);
  if (text.empty()) return above_ == Part::kFrame ? Part::kBlankAfterFrame : Part::kNone;
  const bool is_header = dtrace::read_header(line) || text.ends_with(" distribution");
  if (is_header && above_ != Part::kBars) return Part::kBars;
  if (above_ == Part::kBlankAfterFrame) return Part::kNone;
  if (contains(line, " |")) return Part::kBars;
  if (above_ == Part::kBars) return Part::kNone;

  const bool is_indented = line.starts_with("  ") || line.starts_with('\t');
  const bool is_word = !contains(text, " ") && !is_blank(line.back());
  if (line.starts_with("]: ") || dtrace::is_lone_value(line)) return Part::kValue;
  if (is_indented && is_number(text) && above_ == Part::kFrame) return Part::kValue;
  // bpftrace has keys between its stacks, and bcc the name of a process.
  const bool is_amid_frames = line.starts_with(", ") || line == "]:" || text.starts_with("-  ");
  return dtrace::is_frame(line) || is_amid_frames || (is_indented && is_word && !is_number(text))
             ? Part::kFrame
             : Part::kNone;
}

OpenEntry::Step TornEntry::read(const Line& line) {
  above_ = part_of(line.text);
  if (above_ == Part::kNone) return Step::not_mine();
  if (above_ == Part::kBlankAfterFrame) {
    context_.out.blank_line(line);
  } else {
    context_.out.skip(line, Skip::kUnfinished);
  }
  return above_ == Part::kValue ? Step::last() : Step::more();
}

}  // namespace fifomux
