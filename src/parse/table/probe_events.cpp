#include "parse/table/probe_events.hpp"

#include <variant>

#include "parse/classify.hpp"
#include "parse/tracers/dtrace.hpp"

namespace fifomux::table {

bool is_probe_event(std::string_view line, std::string_view rest, const ParseSettings& settings) {
  if (!settings.columns.empty() || dtrace::read_probe_name(line).function.empty() ||
      trim(rest).empty() || ends_like_title(rest)) {
    return false;
  }
  const LineKind kind = classify(line, {}, settings);
  const auto* probe = std::get_if<line_kind::Probe>(&kind);
  if (probe == nullptr) return false;
  const auto* text = std::get_if<line_kind::Text>(&probe->printed);
  return text != nullptr ? !std::holds_alternative<CutLine>(text->row)
                         : std::holds_alternative<line_kind::Probe::Traced>(probe->printed);
}

void write_probe_event(const Line& line, EntryWriter& out) {
  static const TableHeader kHeader{stable_hash("probes"), "events", {{"function", "name_"}}};
  const dtrace::ProbeName name = dtrace::read_probe_name(line.text);
  KeyBuilder key;
  key.add_part(name.function);
  key.add_part(name.name);
  const HashedKey hashed(key.key());
  const Number one(1);
  out.add_rows({.shape = Shape::kEvent, .header = &kHeader},
               RowBatch::of(hashed, {&kEventCount, 1}, {&one, 1}), line);
}

}  // namespace fifomux::table
