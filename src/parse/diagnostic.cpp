#include "parse/diagnostic.hpp"

#include <algorithm>
#include <array>

#include "parse/text.hpp"

namespace fifomux {
namespace {

using Kind = Diagnostic::Kind;

std::optional<std::uint64_t> take_amount(std::string_view& text) {
  const auto amount = parse_int64(take_while(text, is_digit));
  if (!amount || !take(text, " ")) return std::nullopt;
  return static_cast<std::uint64_t>(*amount);
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view s) { return text.starts_with(s); });
}

/// Reads what follows "dtrace: ", if it is a message that DTrace is known to print.
std::optional<Diagnostic> dtrace_message(std::string_view text) {
  if (text.starts_with("[DTRACEDROP_")) {
    take_word(text);
    take(text, " ");
  }
  if (starts_with_any(text, {"error on enabled probe", "error in dt_clause",
                             "processing aborted:", "failed to "})) {
    return Diagnostic{Kind::kError};
  }
  if (starts_with_any(text, {"script '", "description '", "allowing destructive", "pid ",
                             "buffer size lowered", "aggregation size lowered"})) {
    return Diagnostic{Kind::kNotice};
  }
  const auto amount = take_amount(text);
  if (!amount) return std::nullopt;
  if (text.starts_with("error")) return Diagnostic{Kind::kError, *amount};
  if (starts_with_any(text, {"drop", "aggregation drop", "dynamic variable drop",
                             "speculative drop", "failed speculation", "jstack()/ustack()"})) {
    return Diagnostic{Kind::kDrops, *amount};
  }
  return std::nullopt;
}

std::optional<Diagnostic> find_dtrace_message(std::string_view line) {
  constexpr std::string_view kPrefix = "dtrace: ";
  for (std::size_t at = line.find(kPrefix); at != kNowhere; at = line.find(kPrefix, at + 1)) {
    if (auto message = dtrace_message(line.substr(at + kPrefix.size()))) {
      message->start = at;
      return message;
    }
    // In the first column it is DTrace speaking, whatever it says. Elsewhere it may be a key.
    if (at == 0) return Diagnostic{.is_guess = true};
  }
  return std::nullopt;
}

std::optional<Diagnostic> find_loss(std::string_view line, std::string_view before,
                                    std::string_view after) {
  const std::size_t at = line.ends_with(after) ? line.rfind(before) : kNowhere;
  if (at == kNowhere) return std::nullopt;
  std::string_view rest = line.substr(at + before.size());
  const auto amount = take_amount(rest);
  if (!amount || rest != after) return std::nullopt;
  return Diagnostic{Kind::kDrops, *amount, at};
}

/// "ERROR: ...", or the same after a place in the script, such as "io.bt:3:5-20: ".
std::optional<Diagnostic> find_bpftrace_message(std::string_view line) {
  if (line.starts_with("Additional Info - ")) return Diagnostic{};
  std::string_view rest = line;
  std::string_view word = take_while(rest, [](char c) { return !is_blank(c); });
  const bool has_place = word.size() > 2 && word.ends_with(':') && is_digit(word[word.size() - 2]);
  if (has_place) word = take_word(rest);
  if (word != "ERROR:" && word != "WARNING:") return std::nullopt;
  if (is_number(trim(rest))) return std::nullopt;  // a row whose key is "ERROR:"
  const bool is_loss = contains(rest, "Map full");
  return Diagnostic{.kind = is_loss            ? Kind::kDrops
                            : word == "ERROR:" ? Kind::kError
                                               : Kind::kNotice,
                    .quotes_script = has_place,
                    .is_guess = !has_place && !is_loss};
}

}  // namespace

bool is_script_quotation(std::string_view line) {
  if (contains(line, "]: ")) return false;
  return line.find_first_of("=(;{") != kNowhere ||
         (contains(line, "~") && line.find_first_not_of(" ~") == kNowhere);
}

std::optional<Diagnostic> find_diagnostic(std::string_view line) {
  if (line.ends_with('s')) {
    if (auto loss = find_loss(line, "Lost ", "events")) return loss;
    if (auto loss = find_loss(line, "Possibly lost ", "samples")) return loss;
  }
  if (line.find(':') == kNowhere) return std::nullopt;
  if (auto message = find_dtrace_message(line)) return message;
  return find_bpftrace_message(line);
}

}  // namespace fifomux
