#include "parse/row_check.hpp"

#include <algorithm>

#include "parse/classify.hpp"
#include "parse/diagnostic.hpp"
#include "parse/tracers/tracer.hpp"

namespace fifomux {

bool is_surely_row(std::string_view line, const char* text, std::span<const FieldPlace> places,
                   const Layout& layout, const ParseSettings& settings) {
  if (line.ends_with('\r') || line.starts_with(kByteOrderMark) || line.starts_with('{') ||
      find_diagnostic(line) || find_tracer(line, settings) != nullptr ||
      outranks_formatted_row(line, settings)) {
    return false;
  }
  Fields fields;
  for (const FieldPlace place : places) fields.emplace_back(text + place.start, place.size);
  if (layout.guessed) return !doubt_about_guess(line, fields, settings);
  if (std::ranges::none_of(fields, [](std::string_view field) { return contains(field, " "); })) {
    return true;
  }
  const RowOrSkip row = infer_row(line, 0, settings);
  const auto* cut = std::get_if<CutLine>(&row);
  return cut != nullptr && cut->fields == fields;
}

}  // namespace fifomux
