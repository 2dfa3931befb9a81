#include "parse/lines/diagnostic.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "base/words.hpp"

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
  for (const char* phrase :
       {"invalid probe specifier", "no probes to attach", "no matches for ", "tracepoint not found",
        "tracepoints not found", "as the root user", "and/or load", ": error: ", "fatal error: "}) {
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
      // It says that before any row, so amid one it may be a file's name.
      if (at > 0 && message->kind == Kind::kCannotTrace) message->kind = Kind::kError;
      return message;
    }
    // In the first column it is DTrace speaking, whatever it says. Elsewhere it may be a key.
    if (at == 0) return Diagnostic{.kind = kind_by_words(line, Kind::kNotice), .is_guess = true};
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

/// What libbpf, bcc and their tools print. Most of it has no prefix, and a script may count its own
/// failures in such words. So it must be a whole line, and have a word of theirs or an errno.
std::optional<Diagnostic> find_libbpf_message(std::string_view line) {
  if (line.starts_with("libbpf: ")) {
    return Diagnostic{contains(line, "failed") ? Kind::kCannotTrace : Kind::kNotice};
  }
  const bool has_colon = contains(line, ": ");
  if ((!has_colon && !may_be_bare_message(line)) || contains(line, "  ")) return std::nullopt;
  if (line == "failed to get syms") return Diagnostic{};
  if (std::string_view rest = line; take(rest, "lost ") || take(rest, "Lost ")) {
    const auto amount = take_amount(rest);
    if (!amount || !take(rest, "events on CPU #") || contains(rest, " ")) return std::nullopt;
    return Diagnostic{Kind::kDrops, *amount};
  }
  const bool has_errno = contains(line, ": -") && is_digits(line.substr(line.rfind(": -") + 3));
  const bool is_theirs =
      starts_with_any(line, {"cannot attach ", "failed to load attach "})
          ? has_errno || !is_digit(line.back())
          : starts_with_any(
                line, {"failed to ", "Failed to ", "error polling ", "missed kernel stack: "}) &&
                (has_errno || contains(line, " BPF ") || contains(line, " perf buffer: "));
  if (!is_theirs) return std::nullopt;
  return Diagnostic{.kind = kind_by_words(line, Kind::kError), .is_guess = true};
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
  // An error at a place in the script keeps it from compiling.
  const Kind error = has_place ? Kind::kCannotTrace : Kind::kError;
  const Kind kind = kind_by_words(rest, word == "ERROR:" ? error : Kind::kNotice);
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
  if (line.ends_with('s')) {
    if (auto loss = find_loss(line, "Lost ", "events")) return loss;
    if (auto loss = find_loss(line, "Possibly lost ", "samples")) return loss;
  }
  if (auto message = find_libbpf_message(line)) return message;
  if (line.find(':') == kNowhere) return std::nullopt;
  if (auto message = find_dtrace_message(line)) return message;
  return find_bpftrace_message(line);
}

std::optional<Diagnostic> read_message(std::string_view line) {
  if (auto known = find_diagnostic(line)) return known;
  const Kind kind = kind_by_words(line, Kind::kNotice);
  return kind == Kind::kNotice ? std::nullopt : std::optional(Diagnostic{kind});
}

}  // namespace fifomux
