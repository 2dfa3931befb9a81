#include "run/script/script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "base/words.hpp"
#include "run/script/by_value.hpp"

namespace fifomux::run {
namespace {

using UseKind = Use::Kind;

std::string without_spaces(std::string text) {
  std::erase_if(text, is_blank);
  return text;
}

When when_of(std::string_view probe) {
  const std::string_view name = probe.substr(probe.rfind(':') + 1);
  if (is_any_of(probe, {"BEGIN", "begin", ":::BEGIN", "dtrace:::BEGIN"})) return When::kBegin;
  if (is_any_of(probe, {"END", "end", ":::END", "dtrace:::END"})) return When::kEnd;
  const bool is_timer =
      name.starts_with("tick-") || probe.starts_with("interval:") || probe.starts_with("i:");
  return is_timer ? When::kTimer : When::kEvent;
}

std::string usual_name(std::string_view probe) {
  if (when_of(probe) == When::kEnd) return "END";
  if (contains(probe, ":tick-")) probe.remove_prefix(probe.rfind(':') + 1);
  if (probe.starts_with("tick-") && probe.ends_with("sec")) probe.remove_suffix(2);
  return std::string(probe);
}

UseKind kind_of_call(std::string_view function, std::size_t arguments) {
  if (is_any_of(function, {"print", "printa"})) return UseKind::kPrint;
  if (function == "trunc" && arguments > 1) return UseKind::kTrim;
  if (is_any_of(function, {"clear", "zero", "trunc"})) return UseKind::kClear;
  if (function == "delete") return UseKind::kDelete;
  if (is_any_of(function, {"normalize", "denormalize"})) return UseKind::kNormalize;
  return UseKind::kRead;
}

bool is_aggregating(std::string_view function) {
  return is_any_of(function, {"count", "sum", "avg", "min", "max", "stddev", "stats", "quantize",
                              "lquantize", "llquantize", "hist", "lhist"});
}

/// Goes through the clauses, and through each macro where it is called.
class ScriptReader {
 public:
  explicit ScriptReader(Script& script) : script_(script), code_(script.code) {}

  void read() {
    const std::size_t size = code_.bare().size();
    for (std::size_t start = 0; (start = code_.next_token(start)) < size;) {
      const Extent head{start, std::min(code_.bare().find_first_of("{;", start), size)};
      const Extent body =
          code_[head.end] == '{' ? code_.inside(head.end) : Extent{head.end, head.end};
      start = body.end + 1;
      read_item(head, body);
    }
    for (const Clause& clause : script_.clauses) {
      Scope scope{{.clause = &clause}};
      read_expression(clause.predicate, scope);
      if (!clause.predicate.empty()) add_condition(scope.action, clause.predicate, true);
      read_block(clause.body, scope);
    }
    // An update that never runs still says what a printing means.
    std::set<std::string> in_use;
    for (const Use& use : script_.uses) {
      if (!use.is_dead) in_use.insert(use.map);
    }
    std::erase_if(script_.uses, [&](const Use& use) {
      return use.is_dead && (use.kind != UseKind::kAggregate || !in_use.contains(use.map));
    });
    std::erase_if(script_.outputs, std::mem_fn(&Action::is_dead));
  }

 private:
  struct Macro {
    std::vector<Extent> parameters;
    Extent body;
  };
  struct Scope {
    Action action;
    std::map<std::string, std::string, std::less<>> arguments;  // of a macro, by its parameters
    std::vector<const Macro*> macros;                           // that are being expanded
  };

  void add_condition(Action& action, Extent condition, bool holds) const {
    const auto both = holds && !sides_of(code_, condition, "||") ? sides_of(code_, condition, "&&")
                                                                 : std::nullopt;
    if (const auto value = script_.constants.value_of(code_, condition)) {
      action.is_dead |= (*value != 0) != holds;
    } else if (both) {
      add_condition(action, both->first, true);
      add_condition(action, both->second, true);
    } else {
      action.conditions.push_back((holds ? "" : "not") + without_spaces(code_.one_line(condition)));
    }
  }

  void read_item(Extent head, Extent body) {
    const Extent word = code_.name_at(head.begin);
    if (script_.language == Language::kBpftrace && code_.bare(word) == "macro") {
      const Extent name = code_.name_at(code_.next_token(word.end));
      macros_[std::string(code_.bare(name))] = {
          code_.list(code_.inside(code_.next_token(name.end))), body};
    } else if (code_[head.end] == ';' || code_.bare(word) == "config") {
      script_.declarations.push_back({head.begin, body.end});
      script_.constants.declare(code_, head);
    } else {
      read_head(head, script_.clauses.emplace_back(Clause{.body = body}));
    }
  }

  void read_head(Extent head, Clause& clause) const {
    // A slash that follows a probe's colon is part of a path.
    std::size_t slash = head.begin;
    for (; (slash = code_.find("/", {slash, head.end})) < head.end; ++slash) {
      const std::string_view probe =
          code_.bare({code_.bare().find_last_of(" \t\r\n,};", slash) + 1, slash});
      if (script_.language == Language::kD || !contains(probe, ":") ||
          when_of(probe) != When::kEvent) {
        break;
      }
    }
    if (slash < head.end) clause.predicate = {slash + 1, code_.bare().rfind('/', head.end)};
    for (const Extent probe : code_.list({head.begin, slash})) {
      clause.probes.push_back({probe, when_of(code_.bare(probe)), usual_name(code_.bare(probe))});
      clause.when = std::max(clause.when, clause.probes.back().when);
    }
  }

  void read_block(Extent block, Scope scope) {
    scope.action.statement = {};
    while (!(block = code_.trimmed(block)).empty()) {
      block.begin = std::min(read_statement(block, scope), block.end);
    }
  }

  /// Reads the one that `rest` begins with, and returns its end.
  std::size_t read_statement(Extent rest, Scope scope) {
    if (code_[rest.begin] == '{') {
      const Extent block = code_.inside(rest.begin);
      read_block(block, std::move(scope));
      return block.end + 1;
    }
    const Extent word = code_.name_at(rest.begin);
    if (!is_any_of(code_.bare(word), {"if", "else", "while", "for", "unroll"})) {
      const Extent extent = code_.trimmed({rest.begin, code_.find(";", rest)});
      scope.action.statement.extent = extent;
      read_expression(extent, scope);
      return code_.find(";", rest) + 1;
    }
    // D needs the parentheses, and bpftrace the braces.
    Extent head{word.end, word.end};
    if (code_.bare(word) == "else") {
      scope.action.conditions.push_back(fmt::format("else{}", word.begin));
    } else {
      head.end = script_.language == Language::kD ? code_.inside(code_.next_token(word.end)).end + 1
                                                  : code_.find("{", {word.end, rest.end});
      const bool is_loop = code_.bare(word) == "for";
      if (is_loop) scope.action.loop = scope.action.loop.value_or(word.begin);
      read_expression(head, scope);
      if (!is_loop) add_condition(scope.action, head, true);
    }
    scope.action.statement.needs_braces = true;
    rest.begin = code_.next_token(head.end);
    return rest.empty() ? rest.end : read_statement(rest, std::move(scope));
  }

  void read_expression(Extent part, const Scope& scope) {
    for (std::size_t at = part.begin; at < part.end;) {
      const Extent name = code_.name_at(at);
      if (code_[at] == '@') {
        at = read_map(at, scope);
      } else if (name.empty() || (at > 0 && (code_[at - 1] == '$' || code_[at - 1] == '.' ||
                                             code_[at - 1] == '>'))) {
        at = std::max(name.end, at + 1);
      } else {
        at = read_call(name, scope);
      }
    }
  }

  /// The action that begins at `at`, and calls `function` if a bracket follows that.
  [[nodiscard]] Action action_at(std::size_t at, Extent function, const Scope& scope) const {
    Action action = scope.action;
    action.call = action.function = function;
    if (const std::size_t bracket = code_.next_token(function.end); code_[bracket] == '(') {
      action.arguments = code_.list(code_.inside(bracket));
      action.call.end = code_.inside(bracket).end + 1;
    }
    std::string& condition = action.statement.condition;
    for (Extent before{action.statement.extent.begin, at}; !action.statement.extent.empty();) {
      const std::size_t mark = code_.find("?", before);
      if (mark == at) break;
      const std::size_t colon = code_.find(":", {mark, at});
      condition += fmt::format("{}{}({})", condition.empty() ? "" : " && ", colon < at ? "!" : "",
                               code_.one_line({before.begin, mark}));
      add_condition(action, {before.begin, mark}, colon == at);
      before.begin = (colon < at ? colon : mark) + 1;
    }
    return action;
  }

  [[nodiscard]] std::string expanded(Extent part, const Scope& scope) const {
    const auto found = scope.arguments.find(code_.bare(part));
    return found != scope.arguments.end() ? found->second : code_.one_line(part);
  }

  [[nodiscard]] Extent map_at(std::size_t at) const { return {at, code_.name_at(at + 1).end}; }
  [[nodiscard]] bool is_map(Extent part) const {
    return code_[part.begin] == '@' && map_at(part.begin) == part;
  }

  void add_use(Use use, const Scope& scope) {
    use.map = expanded(use.name, scope).substr(1);
    for (const Extent key : code_.list(
             {use.subscript.begin + 1, std::max(use.subscript.end, use.subscript.begin + 2) - 1})) {
      use.keys.push_back(expanded(key, scope));
    }
    script_.uses.push_back(std::move(use));
  }

  /// These two return where to go on.
  std::size_t read_call(Extent name, const Scope& scope) {
    const std::string_view function = code_.bare(name);
    if (function == "exit" || function == "return") {
      script_.exits.push_back(action_at(name.begin, name, scope));
    }
    const auto macro = macros_.find(function);
    const bool prints = is_any_of(function, {"printf", "print", "time", "cat", "join", "system",
                                             "trace", "tracemem"}) ||
                        (is_any_of(function, {"stack", "ustack", "jstack"}) &&
                         name.begin == scope.action.statement.extent.begin);
    if (macro == macros_.end() && !prints && kind_of_call(function, 1) == UseKind::kRead) {
      return name.end;
    }
    const Action action = action_at(name.begin, name, scope);
    if (macro == macros_.end() && action.call == name) return name.end;
    const UseKind kind =
        macro == macros_.end() ? kind_of_call(function, action.arguments.size()) : UseKind::kRead;
    bool has_map = false;
    for (const Extent argument : action.arguments) {
      const bool is_subject =
          kind != UseKind::kRead && (function == "printa" || argument == action.arguments[0]);
      if (is_subject &&
          (is_map(argument) || (kind == UseKind::kDelete && code_[argument.begin] == '@'))) {
        add_use({action, kind, map_at(argument.begin)}, scope);
        has_map = true;
      } else if (macro == macros_.end() || !is_map(argument)) {
        read_expression(argument, scope);
      }
    }
    if (macro != macros_.end()) {
      expand(macro->second, action, scope);
    } else if (prints && !has_map) {
      script_.outputs.push_back(action);
    }
    return action.call.end;
  }

  void expand(const Macro& macro, const Action& call, const Scope& outer) {
    if (std::ranges::count(outer.macros, &macro) > 0) return;
    Scope scope{call, {}, outer.macros};
    scope.macros.push_back(&macro);
    if (!call.macro_call) scope.action.macro_call = call.statement;
    scope.action.arguments.clear();
    for (std::size_t at = 0; at < std::min(macro.parameters.size(), call.arguments.size()); ++at) {
      scope.arguments[std::string(code_.bare(macro.parameters[at]))] =
          expanded(call.arguments[at], outer);
    }
    read_block(macro.body, std::move(scope));
  }

  std::size_t read_map(std::size_t at, const Scope& scope) {
    const Extent name = map_at(at);
    Extent subscript{name.end, name.end};
    if (const std::size_t next = code_.next_token(name.end); code_[next] == '[') {
      subscript = {next, code_.inside(next).end + 1};
    }
    const std::size_t after = code_.next_token(subscript.end);
    const Extent statement = scope.action.statement.extent;
    const std::string_view left = code_.bare(code_.trimmed({at < 8 ? 0 : at - 8, at}));
    const bool is_prefix = left.ends_with("++") || left.ends_with("--");
    const std::string_view sign =
        is_prefix ? left.substr(left.size() - 2) : code_.bare().substr(after, 2);
    const Extent value = code_.trimmed({after + 1, std::max(statement.end, after + 1)});

    Use use{action_at(at, code_.name_at(value.begin), scope), UseKind::kRead, name, subscript};
    std::size_t next = name.end;
    if (is_any_of(sign, {"++", "+=", "--", "-="})) {
      // Its value is used too, unless the statement begins with it and ends with it.
      const bool is_alone = !statement.empty() && statement.begin + (is_prefix ? 2 : 0) == at &&
                            (sign[1] == '=' || statement.end <= after + 2);
      if (!is_alone) add_use(use, scope);
      use.kind = sign[0] == '+' && code_[code_.next_token(after + 2)] != '-' ? UseKind::kAdd
                                                                             : UseKind::kSubtract;
    } else if (sign.starts_with('=') && sign != "==") {
      const std::string own = without_spaces(code_.one_line({at, subscript.end}));
      const std::string given = without_spaces(code_.one_line(value));
      use.kind = is_aggregating(script_.function_of(use)) && use.call != use.function
                     ? UseKind::kAggregate
                 : given.starts_with(own + '+')      ? UseKind::kAdd
                 : given.starts_with(own + '-')      ? UseKind::kSubtract
                 : given == "0" && subscript.empty() ? UseKind::kAssignZero
                                                     : UseKind::kAssign;
    } else if (is_any_of(sign, {"*=", "/=", "%=", "&=", "|=", "^="})) {
      use.kind = UseKind::kAssign;
    } else if (sign.starts_with('.') &&
               kind_of_call(script_.function_of(use), 1) > UseKind::kPrint) {
      use.kind = UseKind::kDelete;
      next = use.function.end;
    }
    add_use(std::move(use), scope);
    return next;
  }

  Script& script_;
  const Code& code_;
  std::map<std::string, Macro, std::less<>> macros_;
};

}  // namespace

bool Action::goes_with(const Action& other) const {
  const auto is_ours = [&](const Clause::Probe& probe) {
    // Nothing comes after END, so it need not be cleared.
    return std::ranges::count(clause->probes, probe.name, &Clause::Probe::name) > 0 ||
           (probe.when == When::kEnd && other.is_running());
  };
  return std::ranges::all_of(other.clause->probes, is_ours) &&
         std::ranges::all_of(conditions, [&](const std::string& each) {
           return std::ranges::count(other.conditions, each) > 0;
         });
}

Script::Script(std::string text, Language of) : language(of), code(std::move(text)) {
  ScriptReader(*this).read();
  add_printings_by_value(*this);
}

}  // namespace fifomux::run
