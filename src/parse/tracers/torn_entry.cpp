#include <cstdint>
#include <memory>
#include <string_view>

#include "parse/recognise/dtrace_lines.hpp"
#include "parse/tracers/tracer.hpp"

namespace fifomux {
namespace {

/// After bytes were lost, the next lines may be the end of a histogram or a stack. By itself that
/// would be sent under no key, or under the wrong function, so it is skipped.
class TornEntry final : public OpenEntry {
 public:
  explicit TornEntry(ReadContext& context) : context_(context) {}

  Step read(const Line& line) override;
  void finish() override {}
  [[nodiscard]] bool has_closing_line() const override { return false; }
  [[nodiscard]] std::string_view kind() const override { return kTornEntry; }
  void persist(Archive& archive) override { archive(above_); }

 private:
  enum class Part : std::uint8_t {
    kUnknown,
    kFrame,
    kBlankAfterFrame,
    kBars,
    kValue,
    kNone,
    kMaxValue = kNone
  };

  [[nodiscard]] Part part_of(std::string_view line) const;

  ReadContext& context_;
  Part above_ = Part::kUnknown;
};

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

}  // namespace

Tracer torn_entries() {
  return {
      .make_entry = [](std::string_view kind, ReadContext& context) -> std::unique_ptr<OpenEntry> {
        return kind == kTornEntry ? std::make_unique<TornEntry>(context) : nullptr;
      }};
}

}  // namespace fifomux
