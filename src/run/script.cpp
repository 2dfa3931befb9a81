#include "run/script.hpp"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>

#include "base/text.hpp"

namespace fifomux::run {
namespace {

// These find names and brackets in D and in bpftrace's language, which are alike as far as that
// goes. They know nothing of what they mean.

constexpr std::string_view kSpace = " \t\r\n";

/// Past the comment, literal or preprocessor line that begins at `at`; or `at` if none does.
std::size_t end_of_non_code(std::string_view text, std::size_t at) {
  const auto past = [&](std::string_view closing, bool has_escapes) {
    std::size_t end = at + (closing == "*/" ? 2 : 1);
    while (end < text.size() && !text.substr(end).starts_with(closing)) {
      end += has_escapes && text[end] == '\\' ? 2 : 1;
    }
    return std::min(end + closing.size(), text.size());
  };
  const std::string_view rest = text.substr(at);
  if (rest[0] == '/') {
    // A probe may have a path with a wildcard, as in uprobe:/usr/lib/*/libc.so.6:malloc.
    const Extent word{text.find_last_of(" \t\r\n{};,", at) + 1, at + 1};
    if (word.in(text).starts_with('u') && word.in(text).find(":/") != std::string_view::npos) {
      return at;
    }
  }
  if (rest.starts_with("/*")) return past("*/", false);
  if (rest.starts_with("//")) return past("\n", false);
  if (rest[0] == '"' || rest[0] == '\'') return past(rest.substr(0, 1), true);
  if (rest[0] != '#') return at;
  const std::size_t before = text.substr(0, at).find_last_not_of(" \t");
  return before == std::string_view::npos || text[before] == '\n' ? past("\n", true) : at;
}

/// The text with its comments, literals and preprocessor lines blanked out, so that offsets stay
/// the same. The functions below take its result.
std::string code_of(std::string_view text) {
  std::string code(text);
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = end_of_non_code(text, at);
    if (end == at) ++at;
    for (; at < end; ++at) code[at] = ' ';
  }
  return code;
}

/// The first offset from `at` on that is not white space, or the end of the code.
std::size_t next_token(std::string_view code, std::size_t at) {
  return std::min(code.find_first_not_of(kSpace, at), code.size());
}

/// The code before `at`, without white space at its end.
std::string_view code_before(std::string_view code, std::size_t at) {
  return code.substr(0, code.substr(0, at).find_last_not_of(kSpace) + 1);
}

/// Empty if no name begins there.
Extent name_at(std::string_view code, std::size_t at) {
  Extent name{at, at};
  while (name.end < code.size() && is_identifier_char(code[name.end])) ++name.end;
  return name;
}

/// The offset of the bracket that closes the one at `at`, or the end of the code.
std::size_t closing_bracket(std::string_view code, std::size_t at, char closing) {
  const char opening = code[at];
  for (int depth = 0; at < code.size(); ++at) {
    depth += static_cast<int>(code[at] == opening) - static_cast<int>(code[at] == closing);
    if (depth == 0) break;
  }
  return at;
}

/// The name of the function among whose arguments `at` lies, or nothing.
std::string_view enclosing_call(std::string_view code, std::size_t at) {
  for (int depth = 0; at > 0 && depth >= 0;) {
    const char c = code[--at];
    if (c == ';' || c == '{' || c == '}') break;
    depth += static_cast<int>(c == ')' || c == ']') - static_cast<int>(c == '(' || c == '[');
    if (depth >= 0 || c != '(') continue;
    const std::string_view name = code_before(code, at);
    const auto start = std::find_if_not(name.rbegin(), name.rend(), is_identifier_char);
    return name.substr(static_cast<std::size_t>(name.rend() - start));
  }
  return {};
}

using Function = Script::Aggregation::Function;
constexpr std::size_t kNone = std::string_view::npos;

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool mentions_symbols(std::string_view code) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Extent name = name_at(code, at);
    if (is_any_of(name.in(code), {"ustack", "jstack", "usym", "ufunc", "umod"})) return true;
    at = name.end;
  }
  return false;
}

std::optional<Function> function_named(std::string_view name) {
  static const std::map<std::string_view, Function> functions{
      {"count", Function::kSum},     {"sum", Function::kSum},        {"quantize", Function::kSum},
      {"lquantize", Function::kSum}, {"llquantize", Function::kSum}, {"hist", Function::kSum},
      {"lhist", Function::kSum},     {"stats", Function::kSum},      {"avg", Function::kAvg},
      {"stddev", Function::kStddev}, {"min", Function::kMin},        {"max", Function::kMax}};
  const auto found = functions.find(name);
  return found != functions.end() ? std::optional(found->second) : std::nullopt;
}

/// When a clause runs. With several probes, it counts as the last of these that it has.
enum class When : std::uint8_t { kBegin, kEnd, kEvent, kTimer };

When when_of(std::string_view probe) {
  const std::string_view name = probe.substr(probe.rfind(':') + 1);
  if (is_any_of(probe, {"BEGIN", "begin", ":::BEGIN", "dtrace:::BEGIN"})) return When::kBegin;
  if (is_any_of(probe, {"END", "end", ":::END", "dtrace:::END"})) return When::kEnd;
  const bool is_timer =
      name.starts_with("tick-") || probe.starts_with("interval:") || probe.starts_with("i:");
  return is_timer ? When::kTimer : When::kEvent;
}

/// Goes through the clauses, and notes what each does with each aggregation.
class ClauseReader {
 public:
  ClauseReader(std::string_view text, Script& script)
      : text_(code_of(text)),
        code_(text_),
        script_(script),
        has_symbols_(mentions_symbols(code_)) {}

  void read() {
    for (std::size_t start = 0, at = 0; (at = code_.find_first_of("{;", start)) != kNone;) {
      const std::size_t end = code_[at] == '{' ? closing_bracket(code_, at, '}') : at;
      if (end > at) read_clause({next_token(code_, start), at}, {at + 1, end});
      start = end + 1;
    }
    for (Uses& uses : maps_) {
      if (!uses.is_aggregated && !uses.goes_up) continue;
      script_.prints_while_running |= uses.is_printed;
      if (uses.goes_down) uses.aggregation.function = Function::kUpAndDown;
      if (uses.is_reset) {
        script_.scratch.push_back(uses.aggregation.name);
      } else {
        script_.aggregations.push_back(std::move(uses.aggregation));
      }
    }
  }

 private:
  /// What the script does with one name.
  struct Uses {
    Script::Aggregation aggregation;
    bool is_aggregated = false;
    bool goes_up = false;
    bool goes_down = false;
    // In some clause other than BEGIN and END.
    bool is_reset = false;
    bool is_printed = false;
  };

  /// Returns the end of the head if there is none. A slash that follows a probe's colon is part of
  /// a path.
  [[nodiscard]] std::size_t start_of_predicate(Extent head) const {
    for (std::size_t at = code_.find('/', head.begin); at < head.end;
         at = code_.find('/', at + 1)) {
      const Extent probe{code_.find_last_of(" \t\r\n,};", at) + 1, at};
      if (probe.in(code_).find(':') == kNone || when_of(probe.in(code_)) != When::kEvent) return at;
    }
    return head.end;
  }

  void read_clause(Extent head, Extent body) {
    const std::size_t slash = start_of_predicate(head);
    When when = When::kBegin;
    for (std::size_t at = head.begin; at < slash;) {
      const std::size_t comma = std::min(code_.find(',', at), slash);
      const Extent probe{next_token(code_, at), code_before(code_, comma).size()};
      const When own = probe.begin < probe.end ? when_of(probe.in(code_)) : When::kEvent;
      when = std::max(when, own);
      if (own == When::kEnd) {
        const bool is_first = at == head.begin;
        script_.end = {
            .clause = {head.begin, std::min(body.end + 1, code_.size())},
            .probe = is_first ? Extent{at, comma + 1} : Extent{at - 1, comma},
            .is_alone = is_first && comma == slash,
            .predicate = slash < head.end
                             ? Extent{slash + 1, std::max(slash + 1, code_.rfind('/', head.end))}
                             : Extent{},
            .body = body};
      }
      at = comma + 1;
    }
    for (std::size_t at = code_.find('@', head.begin); at < body.end;
         at = code_.find('@', at + 1)) {
      read_use(at, when);
    }
  }

  Uses& uses_of(std::string_view name) {
    const auto found =
        std::ranges::find(maps_, name, [](const Uses& each) { return each.aggregation.name; });
    return found != maps_.end() ? *found : maps_.emplace_back(Uses{{std::string(name)}});
  }

  void read_use(std::size_t at, When when) {
    const Extent name = name_at(code_, at + 1);
    Uses& uses = uses_of(name.in(code_));
    std::size_t after = next_token(code_, name.end);
    if (code_.substr(after).starts_with('[')) {
      const std::size_t end = closing_bracket(code_, after, ']');
      const std::string_view keys = Extent{after, end}.in(code_);
      const bool has_variable = keys.find_first_of("$@") != kNone || keys.find("->") != kNone;
      uses.aggregation.has_symbols |= mentions_symbols(keys) || (has_symbols_ && has_variable);
      after = next_token(code_, end + 1);
    }
    const std::string_view call = enclosing_call(code_, at);
    if (!read_change(uses, code_before(code_, at), after, when)) read_argument(uses, call, when);
  }

  /// Returns false if the use between `left` and `after` changes nothing.
  bool read_change(Uses& uses, std::string_view left, std::size_t after, When when) const {
    const std::string_view right = code_.substr(after);
    const bool is_prefix = left.ends_with("++") || left.ends_with("--");
    const std::string_view sign = is_prefix ? left.substr(left.size() - 2) : right.substr(0, 2);
    if (is_any_of(sign, {"++", "+=", "--", "-="})) {
      (sign[0] == '+' ? uses.goes_up : uses.goes_down) = true;
      const std::string_view outer = is_prefix ? code_before(left, left.size() - 2) : left;
      uses.aggregation.is_read |=
          !outer.ends_with(';') && !outer.ends_with('{') && !outer.ends_with('}');
      return true;
    }
    const bool is_assigned = sign.starts_with('=') && sign != "==";
    if (!is_assigned && !is_any_of(sign, {"*=", "%=", "&=", "|=", "^="})) return false;
    const Extent callee = name_at(code_, next_token(code_, after + 1));
    const auto function = function_named(callee.in(code_));
    if (function && code_.substr(next_token(code_, callee.end)).starts_with('(')) {
      uses.is_aggregated = true;
      uses.aggregation.function = *function;
      uses.aggregation.calls.push_back(callee);
    } else {
      uses.is_reset |= when > When::kEnd;
    }
    return true;
  }

  static void read_argument(Uses& uses, std::string_view call, When when) {
    const bool is_running = when > When::kEnd;
    if (is_any_of(call, {"print", "printa"})) {
      uses.is_printed |= is_running;
    } else if (is_any_of(call, {"clear", "zero", "trunc", "delete"})) {
      uses.is_reset |= is_running;
      uses.aggregation.is_zeroed_at_end |= when == When::kEnd && call == "clear";
    } else if (is_any_of(call, {"normalize", "denormalize"})) {
      uses.aggregation.is_normalized = true;
    } else {
      uses.is_printed |= call == "printf" && when == When::kTimer;
      uses.aggregation.is_read = true;
    }
  }

  std::string text_;
  std::string_view code_;
  Script& script_;
  bool has_symbols_;
  std::vector<Uses> maps_;
};

}  // namespace

Script::Script(std::string_view text) { ClauseReader(text, *this).read(); }

}  // namespace fifomux::run
