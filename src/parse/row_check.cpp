#include "parse/row_check.hpp"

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
  if (!layout.guessed) return true;
  Fields fields;
  for (const FieldPlace place : places) fields.emplace_back(text + place.start, place.size);
  return !doubt_about_guess(line, fields, settings);
}

}  // namespace fifomux
