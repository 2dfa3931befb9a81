#include "parse/recognise/decoration.hpp"

#include <string>

#include "base/words.hpp"
#include "metric/unit.hpp"

namespace fifomux {
namespace {

/// "Linux 6.1.0 (db7)", with which sysstat's tools and sar(1) begin.
bool names_system(std::string_view line) {
  return (take(line, "Linux ") || take(line, "SunOS ")) && contains(line, ".") &&
         (contains(line, "(") || contains(line, "/")) &&
         !contains(line.substr(0, line.find('.')), "  ");
}

}  // namespace

bool is_banner(std::string_view line) {
  line = trim_right(line);
  if (line.empty() || !is_upper(line[0])) return false;
  if (line == "Detaching..." || contains(line, "Ctrl-C") || contains(line, "Ctrl+C") ||
      names_system(line)) {
    return true;
  }
  if (line.starts_with("Attaching ") || line.starts_with("Attached ")) {
    return contains(line, " probe");
  }
  if (!take(line, "Tracing") && !take(line, "Sampling")) return false;
  // But not a row whose key is such a word.
  return contains(line, "...") ||
         (take(line, " ") && !contains(line, "  ") && !is_number(trim(line)));
}

std::string_view unit_in_banner(std::string_view line) {
  if (line.starts_with("Sampling at ")) return "samples";
  if (!contains(line, " time (")) return {};
  line.remove_prefix(line.find(" time (") + 7);
  const std::string_view word = take_until(line, ')');
  return read_unit(word) ? word : "";
}

bool banner_may_be_row(std::string_view line) {
  return has_inner_padding(line) ||
         (contains(line, "Ctrl") &&
          (line.find_first_of(",;\t") != kNowhere ||
           (any_word(line, is_number) && !begins_like_banner(line.data()))));
}

bool is_footer(std::string_view line) {
  if (line.starts_with('(') && (line.ends_with(" rows)") || line.ends_with(" row)"))) return true;
  take_while(line, [](char c) { return is_blank(c) || c == '-' || c == '"'; });
  const std::string_view word = take_while(line, is_letter);
  const std::string lower = lower_case(word);
  if (word == "Average") return line.starts_with(':') || line.starts_with("  ");
  return (lower == "total" || lower == "totals") &&
         (line.empty() || contains(" \t:,;\"", line.substr(0, 1)));
}

bool is_total_label(std::string_view cell) {
  const std::string lower = lower_case(cell);
  return lower == "total" || lower == "[total]" || lower == "(all)" || lower == "totals" ||
         lower == "subtotal" || lower == "grand total";
}

bool is_rule(std::string_view line) {
  line = trim(line);
  return line.size() > 2 && line.find_first_not_of("-= ,;+|") == kNowhere &&
         line.find_first_of("-=,;") != kNowhere;
}

}  // namespace fifomux
