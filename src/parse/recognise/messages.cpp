#include "parse/recognise/messages.hpp"

#include "parse/recognise/dtrace_lines.hpp"
#include "parse/recognise/infer_layout.hpp"

namespace fifomux {

bool Messages::read_quotation(const Line& line) {
  const bool is_quoted = quoted_lines_ > 0 && is_script_quotation(line.text);
  quoted_lines_ = is_quoted ? quoted_lines_ - 1 : 0;
  if (is_quoted) report_.explain(line, "the tracer's own message");
  return is_quoted;
}

/// A process can give itself any name and any arguments, even those of a message.
bool Messages::is_data(std::string_view line, const Diagnostic& diagnostic) const {
  const std::string_view message = line.substr(diagnostic.start);
  const bool is_inside = diagnostic.start > 0;
  // No message has the padding of a row, or ends where the user's columns have free text.
  const bool may_be_row =
      settings_.columns.empty()
          ? has_inner_padding(message) && !diagnostic.is_guess && !diagnostic.quotes_script
          : diagnostic.is_guess || has_inner_padding(message) ||
                (is_inside && !settings_.columns.back().is_value());
  if (may_be_row && is_row_by_itself(line, settings_)) return true;
  const auto traced = dtrace::after_probe_name(line.substr(0, diagnostic.start));
  return is_inside &&
         (dtrace::split_row(line) || (line[0] == '@' && contains(message, "]: ")) ||
          line.substr(0, diagnostic.start).ends_with(" = ") || (traced && !trim(*traced).empty()));
}

bool Messages::read(const Line& line, const std::function<bool()>& is_row) {
  const auto diagnostic = find_diagnostic(line.text);
  if (!diagnostic) return read_quotation(line);
  const std::string_view message = line.text.substr(diagnostic->start);
  if (is_data(line.text, *diagnostic) ||
      ((diagnostic->start > 0 || has_inner_padding(message)) && is_row())) {
    return false;
  }
  if (diagnostic->quotes_script) quoted_lines_ = 2;
  interrupted_ += line.text.substr(0, diagnostic->start);
  report_.tracer_said({message, line.number}, *diagnostic);
  return true;
}

}  // namespace fifomux
