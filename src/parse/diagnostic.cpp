#include "parse/diagnostic.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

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

/// kCannotTrace if the words of a message say so, as the tracers put it, or else `kind`.
Kind kind_by_words(std::string_view message, Kind kind) {
  const std::string text = lower_case(message);
  for (const std::string failure :
       {"failed to ", "cannot ", "could not ", "unable to ", "error "}) {
    for (const char* verb : {"attach", "load", "compile", "initialize", "enable"}) {
      if (contains(text, failure + verb)) return Kind::kCannotTrace;
    }
  }
  for (const char* phrase : {"invalid probe specifier", "no probes to attach", "no matches for ",
                             "tracepoint not found", "tracepoints not found", "as the root user"}) {
    if (contains(text, phrase)) return Kind::kCannotTrace;
  }
  return kind;
}

/// Reads what follows "dtrace: ", if it is a message that DTrace is known to print.
std::optional<Diagnostic> dtrace_message(std::string_view text) {
  if (text.starts_with("[DTRACEDROP_")) {
    take_word(text);
    take(text, " ");
  }
  if (starts_with_any(text, {"error on enabled probe", "error in dt_clause",
                             "processing aborted:", "failed to "})) {
    return Diagnostic{kind_by_words(text, Kind::kError)};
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
    if (at == 0) return Diagnostic{.kind = kind_by_words(line, Kind::kNotice), .is_guess = true};
  }
  return std::nullopt;
}

/// "Lost 7 events", "Possibly lost 7 samples" or "lost 7 events on CPU #0".
std::optional<Diagnostic> find_loss(std::string_view line) {
  const bool names_cpu = contains(line, " on CPU #");
  if (names_cpu) {
    std::string_view cpu = line.substr(line.rfind(" on CPU #"));
    line.remove_suffix(cpu.size());
    take(cpu, " on CPU #");
    if (take_while(cpu, is_digit).size() > 4 || !(cpu.empty() || cpu == "!")) return std::nullopt;
  }
  if (!line.ends_with(" samples") && !line.ends_with(" events")) return std::nullopt;
  for (const std::string_view opening : {"Possibly lost ", "Lost ", "lost "}) {
    const std::size_t at = line.rfind(opening);
    if (at == kNowhere || (opening == "lost " && at > 0 && !names_cpu)) continue;
    std::string_view rest = line.substr(at + opening.size());
    const auto amount = take_amount(rest);
    if (amount && !contains(rest, " ")) return Diagnostic{Kind::kDrops, *amount, at};
  }
  return std::nullopt;
}

/// What libbpf, bcc and their tools print. Most of it has no prefix, and some ends in an errno.
std::optional<Diagnostic> find_libbpf_message(std::string_view line) {
  if (line.starts_with("libbpf: ")) {
    return Diagnostic{contains(line, "failed") ? Kind::kCannotTrace : Kind::kNotice};
  }
  if (!starts_with_any(line, {"failed to ", "cannot attach ", "missed kernel stack: "})) {
    return std::nullopt;
  }
  const Kind kind =
      line == "failed to get syms" ? Kind::kNotice : kind_by_words(line, Kind::kError);
  // A script may count its own errors in such words, but then with no negative number.
  const bool has_errno = contains(line, ": -") || (contains(line, ": ") && contains(line, "BPF"));
  if (is_digit(trim_right(line).back()) && !has_errno) return std::nullopt;
  return Diagnostic{.kind = kind, .is_guess = true};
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
  const Kind kind = kind_by_words(rest, word == "ERROR:" ? Kind::kError : Kind::kNotice);
  return Diagnostic{.kind = is_loss ? Kind::kDrops : kind,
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
  if (!contains(line, ":") && !may_be_bare_diagnostic(line)) return std::nullopt;
  if (auto loss = find_loss(line)) return loss;
  if (auto message = find_dtrace_message(line)) return message;
  if (auto message = find_libbpf_message(line)) return message;
  return find_bpftrace_message(line);
}

std::optional<Diagnostic> read_message(std::string_view line) {
  if (auto known = find_diagnostic(line)) return known;
  const Kind kind = kind_by_words(line, Kind::kNotice);
  return kind == Kind::kNotice ? std::nullopt : std::optional(Diagnostic{kind});
}

}  // namespace fifomux
