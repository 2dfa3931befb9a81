#include "run/script/by_value.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

namespace fifomux::run {
namespace {

/// Whether a timer reads this to print it, as with printf(), and another clause updates it.
bool is_printed_by_value(const Script& script, const Use& read) {
  const Extent statement = read.statement.extent;
  const auto shows_it = [&](const Action& each) {
    const bool is_in_variable =
        !statement.empty() && script.code[statement.begin] == '$' && each.arguments.size() > 1;
    return each.clause == read.clause &&
           (read.loop ? each.loop == read.loop
                      : each.statement.extent == statement || is_in_variable);
  };
  const auto updates_it = [&](const Use& each) {
    return each.map == read.map && each.kind <= Use::Kind::kAssign && each.is_running() &&
           each.clause != read.clause;
  };
  const auto prints_it = [&](const Use& each) {
    return each.map == read.map && each.kind == Use::Kind::kPrint && each.clause == read.clause;
  };
  return read.kind == Use::Kind::kRead && read.clause->when == When::kTimer && !read.macro_call &&
         std::ranges::any_of(script.outputs, shows_it) &&
         std::ranges::any_of(script.uses, updates_it) &&
         std::ranges::none_of(script.uses, prints_it);
}

}  // namespace

void add_printings_by_value(Script& script) {
  const auto has = [&](auto test) { return std::ranges::any_of(script.uses, test); };
  std::set<const Clause*> clauses;
  for (const Use& read : script.uses) {
    if (!is_printed_by_value(script, read)) continue;
    const auto counts_it = [&](const Use& each) {
      return each.map == read.map && each.kind <= Use::Kind::kSubtract;
    };
    const auto clears_it = [&](const Use& each) {
      return each.map == read.map && each.is_running() &&
             (each.kind == Use::Kind::kClear || each.kind == Use::Kind::kAssignZero);
    };
    const auto is_beside = [&](const Use& each) {
      return each.kind == Use::Kind::kPrint && (each.clause == read.clause || each.map == read.map);
    };
    if ((has(counts_it) && !has(clears_it)) || has(is_beside)) clauses.insert(read.clause);
  }
  std::vector<Use> uses;
  for (const Use& use : script.uses) {
    if (clauses.contains(use.clause) && is_printed_by_value(script, use)) {
      Use& print = uses.emplace_back(use);
      print.kind = Use::Kind::kPrint;
      print.is_by_value = true;
      print.arguments.clear();
    }
    uses.push_back(use);
  }
  script.uses = std::move(uses);
}

}  // namespace fifomux::run
