#include "parse/table/probe_events.hpp"

#include <variant>

#include "parse/recognise/classify.hpp"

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

void write_probe_event(const Line& line, Framer& out) {
  static const TableHeader kHeader{
      stable_hash("probes"), "events", {.labels = Description::Labels{"function", "name_"}}};
  const dtrace::ProbeName name = dtrace::read_probe_name(line.text);
  KeyBuilder key;
  key.add_part(name.function);
  key.add_part(name.name);
  const Number one(1);
  out.add_row({.shape = Shape::kEvent, .header = &kHeader, .values = {&kEventCount, 1}}, key.key(),
              {&one, 1}, line);
}

}  // namespace fifomux::table
