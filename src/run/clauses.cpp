#include "run/clauses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>

namespace fifomux::run {
namespace {

using Function = Script::Aggregation::Function;
using Kind = mark::Aggregation::Kind;

Kind kind_of(Function function) {
  switch (function) {
    case Function::kAvg:
    case Function::kStddev: return Kind::kMean;
    case Function::kMin: return Kind::kMin;
    case Function::kMax: return Kind::kMax;
    case Function::kUpAndDown: return Kind::kLevel;
    case Function::kSum: break;
  }
  return Kind::kSum;
}

/// Clearing loses what is counted between the print and the clear, so aggregations that add up are
/// left to run. The exception is keys with a process's symbols: once that exits they print
/// differently, and their totals would be counted again.
bool is_cleared(const Script::Aggregation& aggregation, bool adds_up, Timing timing) {
  if (aggregation.is_read || aggregation.function == Function::kUpAndDown) return false;
  return !adds_up || timing.clears || aggregation.has_symbols;
}

/// As "10s" or "250ms", with `form` for the number and the unit.
std::string period_text(Duration period, std::string_view form) {
  const bool is_whole = period.count() % 1000 == 0;
  return fmt::format(fmt::runtime(form), is_whole ? period.count() / 1000 : period.count(),
                     is_whole ? "s" : "ms");
}

std::string cue(const Cues& cues, const auto& word) {
  return fmt::format(R"(printf("{} {}\n");)", cues.token, word);
}

}  // namespace

DClauses d_clauses(const Script& script, Timing timing, Cues& cues) {
  std::string each_tick;
  std::string at_end;
  for (const Script::Aggregation& aggregation : script.aggregations) {
    const bool clears = is_cleared(aggregation, aggregation.function == Function::kSum, timing);
    const std::string print =
        fmt::format("{} printa(@{});", cue(cues, cues.aggregations.size()), aggregation.name);
    each_tick +=
        fmt::format("  {}{}\n", print, clears ? fmt::format(" trunc(@{});", aggregation.name) : "");
    // The script's own END comes first.
    if (aggregation.is_normalized) at_end += fmt::format("  denormalize(@{});\n", aggregation.name);
    if (!aggregation.is_zeroed_at_end) at_end += fmt::format("  {}\n", print);
    cues.aggregations.push_back({aggregation.name, kind_of(aggregation.function),
                                 !clears && aggregation.function == Function::kSum});
  }
  // DTrace repeats the text before the first brace in a message, which must stay one line.
  return {fmt::format("END {{ {} }}", cue(cues, Cues::kExit)),
          fmt::format("{0} {{\n{1}  {3}\n}}\nEND {{\n{2}  {3}\n}}",
                      period_text(timing.every, "tick-{}{}"), each_tick, at_end,
                      cue(cues, Cues::kTick))};
}

std::string bpftrace_program(std::string text, const Script& script, Timing timing, Cues& cues) {
  std::string prints;
  std::vector<Extent> averages;
  for (const Script::Aggregation& aggregation : script.aggregations) {
    // stats() has the count and the total, from which the mean of any period follows.
    const bool becomes_stats = aggregation.function == Function::kAvg && !aggregation.is_read;
    if (becomes_stats) std::ranges::copy(aggregation.calls, std::back_inserter(averages));
    const bool adds_up = aggregation.function == Function::kSum || becomes_stats;
    const bool clears = is_cleared(aggregation, adds_up, timing);
    prints +=
        fmt::format("  {} print(@{});{}\n", cue(cues, cues.aggregations.size()), aggregation.name,
                    clears ? fmt::format(" clear(@{});", aggregation.name) : "");
    cues.aggregations.push_back(
        {aggregation.name, kind_of(aggregation.function), adds_up && !clears, true});
  }
  prints += fmt::format("  {}\n", cue(cues, Cues::kTick));

  std::ranges::sort(averages, std::greater(), &Extent::begin);
  for (const Extent call : averages) text.replace(call.begin, call.end - call.begin, "stats");

  // There can be only one END, and the script's own may clear what we are yet to print.
  std::string own_end;
  if (const auto end = Script(text).end) {
    own_end = end->body.in(text);
    if (const std::string_view predicate = end->predicate.in(text); !predicate.empty()) {
      own_end = fmt::format("if ({}) {{{}}}", predicate, own_end);
    }
    // The newlines stay, so that bpftrace's errors have the right line numbers.
    const Extent gone = end->is_alone ? end->clause : end->probe;
    for (std::size_t at = gone.begin; at < gone.end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
  }
  return text + fmt::format("\n{0}\n{{\n{1}}}\nEND\n{{\n  {2}\n{1}{3}\n}}",
                            period_text(timing.every, "interval:{1}:{0}"), prints,
                            cue(cues, Cues::kExit), own_end);
}

}  // namespace fifomux::run
