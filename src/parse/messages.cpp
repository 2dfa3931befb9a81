#include "parse/messages.hpp"

#include "parse/infer_layout.hpp"
#include "parse/text.hpp"
#include "parse/tracers/dtrace.hpp"

namespace fifomux {

bool Messages::read_quotation(const Line& line) {
  const bool is_quoted = quoted_lines_ > 0 && is_script_quotation(line.text);
  quoted_lines_ = is_quoted ? quoted_lines_ - 1 : 0;
  if (is_quoted) report_.explain(line, "the tracer's own message");
  return is_quoted;
}

bool Messages::read(const Line& line) {
  const auto diagnostic = find_diagnostic(line.text);
  if (!diagnostic) return read_quotation(line);
  // A line that fits the user's columns outranks a guess.
  if (diagnostic->is_guess && !settings_.columns.empty() &&
      is_row_by_itself(line.text, settings_)) {
    return false;
  }
  if (diagnostic->quotes_script) quoted_lines_ = 2;
  // A process can give itself any name, even that of a message.
  const std::string_view message = line.text.substr(diagnostic->start);
  const bool is_key = diagnostic->start > 0 && (dtrace::split_row(line.text) ||
                                                (line.text[0] == '@' && contains(message, "]: ")));
  if (is_key) return false;
  interrupted_ += line.text.substr(0, diagnostic->start);
  report_.tracer_said({message, line.number}, *diagnostic);
  return true;
}

}  // namespace fifomux
