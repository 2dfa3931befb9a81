#include "run/script/companions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>

#include "base/number.hpp"
#include "base/words.hpp"
#include "os/process.hpp"

namespace fifomux::run {
namespace {

using enum Use::Kind;

/// Whether a second update with the same keys and value changes nothing else, and can stand beside
/// it.
bool can_be_repeated(const Script& script, const Use* update) {
  const std::string_view text = script.code.bare({update->name.begin, update->call.end});
  return !update->macro_call && !update->arguments.empty() && !contains(text, "++") &&
         !contains(text, "--") && !contains(text, "+=") && !contains(text, "rand");
}

/// The value of an avg() or a histogram, times the increment that D's histograms may have.
std::string amount_of(const Script& script, const Use& update) {
  const std::string_view function = script.function_of(update);
  const std::size_t increment = function == "quantize" ? 1 : function == "lquantize" ? 4 : 5;
  const std::string value = script.code.one_line(update.arguments[0]);
  return increment < update.arguments.size()
             ? fmt::format("({}) * ({})", value, script.code.one_line(update.arguments[increment]))
             : value;
}

class Keeper {
 public:
  Keeper(const Script& script, const Aggregation& aggregation, bool is_ours, Edits& edits)
      : script_(script), code_(script.code), of_(aggregation), edits_(edits) {
    for (const Use* use : aggregation.uses) {
      if (!is_ours || use->kind < kPrint || use->is_running()) uses_.push_back(use);
    }
    const auto truncates = [&](const Use* use) {
      return use->is_running() && script.function_of(*use) == "trunc";
    };
    needs_addresses_ = is_linux() && script.language == Language::kD &&
                       !aggregation.has_running(kTrim) &&
                       (is_ours || std::ranges::any_of(uses_, truncates));
  }

  Companions keep(bool sums) {
    const bool is_d = script_.language == Language::kD;
    const bool can_add = std::ranges::all_of(
        of_.uses_of(kAggregate), [&](const Use* use) { return can_be_repeated(script_, use); });
    if (of_.function == "avg" && of_.kind == mark::Meaning::Kind::kMean) {
      if (is_d && can_add) count_events();
      if (!is_d && !of_.has(kRead)) use_stats();
    }
    const auto scales = [&](const Use* use) {
      return use->kind == kNormalize || use->kind == kTrim || use->kind == kDelete ||
             (use->kind > kRead && use->macro_call) ||
             (use->kind == kPrint && !is_d && use->arguments.size() > 2);
    };
    if (sums && of_.is_histogram() && can_add && std::ranges::none_of(uses_, scales)) {
      result_.sums = add("sums", true);
    }
    is_d ? mend_for_dtrace() : mend_extremes();
    return result_;
  }

 private:
  /// Adds an aggregation that is updated and cleared with ours, and returns its name.
  std::string add(std::string_view what, bool is_sum) {
    std::string name = fmt::format("@fifomux_{}_{}", what, of_.name);
    for (const Use* use : uses_) {
      std::string statement;
      if (use->kind == kAggregate) {
        statement =
            fmt::format("{}{} = {}", name, mended_subscript(*use),
                        is_sum ? fmt::format("sum({})", amount_of(script_, *use)) : "count()");
      } else if (use->kind == kClear || (use->kind == kNormalize && is_sum)) {
        statement = fmt::format("{}({}{}", script_.function_of(*use), name,
                                code_.one_line({use->name.end, use->call.end}));
      }
      if (!statement.empty()) edits_.surround(use->statement, {}, {statement});
    }
    return name;
  }

  void count_events() {
    result_.weighs_mean = true;
    result_.count = add("count", false);
    if (std::ranges::any_of(uses_, [](const Use* use) { return use->kind != kAggregate; })) {
      result_.total = add("total", true);
      return;
    }
    // Nothing needs the mean itself, which spares the probe an update.
    result_.total = '@' + of_.name;
    for (const Use* use : uses_) edits_.replace(use->function, "sum");
  }

  /// print() does not divide the total of a stats(), so the daemon does.
  void use_stats() {
    for (const Use* use : uses_) {
      if (use->kind != kPrint || use->arguments.size() < 3) continue;
      result_.divisor = parse_int64(code_.bare(use->arguments[2])).value_or(0);
    }
    result_.weighs_mean = result_.divisor > 0;
    result_.divisor = std::max<std::int64_t>(result_.divisor, 1);
    for (const Use* use : uses_) {
      if (!result_.weighs_mean) break;
      if (use->kind == kAggregate) edits_.replace(use->function, "stats");
      if (use->kind == kPrint) edits_.replace({use->name.end, use->call.end}, ")");
    }
  }

  /// bpftrace prints 0 for a minimum that has no key, or was zeroed, and has had no event.
  void mend_extremes() {
    if ((of_.function != "min" && of_.function != "max") || of_.has(kRead)) return;
    for (const Use* use : uses_) {
      if (use->kind == kAggregate && use->subscript.empty()) edits_.insert(use->name.end, "[0]");
      if (use->kind == kClear) edits_.replace(use->function, "clear");
    }
  }

  [[nodiscard]] std::string mended_key(Extent key) const {
    std::string text = code_.one_line(key);
    std::string_view rest = text;
    // Oracle's trunc() leaves these keys, which are then counted again. The daemon cuts an address
    // back to its function or its module.
    const Extent function = code_.name_at(key.begin);
    if (needs_addresses_ && is_any_of(code_.bare(function), {"ufunc", "usym", "umod"})) {
      return "uaddr" + code_.one_line({function.end, key.end});
    }
    // A literal may lay out the output, and its newline would end the row.
    if (script_.language != Language::kD || !take(rest, "\"\\n")) return text;
    while (take(rest, "\\n") || take(rest, "\\t") || take(rest, " ")) continue;
    return fmt::format("\"{}", rest);
  }

  [[nodiscard]] std::string mended_subscript(const Use& use) const {
    if (use.subscript.empty()) return {};
    std::vector<std::string> keys;
    for (const Extent key : code_.list(code_.inside(use.subscript.begin))) {
      keys.push_back(mended_key(key));
    }
    return fmt::format("[{}]", fmt::join(keys, ", "));
  }

  void mend_for_dtrace() {
    for (const Use* use : uses_) {
      if (!use->subscript.empty()) edits_.replace(use->subscript, mended_subscript(*use));
      // A stddev() that was only cleared prints 0 when it has had no event.
      if (use->kind == kClear && of_.function == "stddev") edits_.replace(use->function, "trunc");
    }
  }

  const Script& script_;
  const Code& code_;
  const Aggregation& of_;
  Edits& edits_;
  std::vector<const Use*> uses_;  // that stay in the script
  bool needs_addresses_ = false;
  Companions result_;
};

}  // namespace

std::vector<std::string> Companions::with(const std::string& own) const {
  std::vector<std::string> names{count, total, sums};
  std::erase_if(names, [&](const std::string& name) { return name.empty() || name == own; });
  names.push_back(own);
  return names;
}

Companions add_companions(const Script& script, const Aggregation& aggregation, bool sums,
                          bool is_ours, Edits& edits) {
  return Keeper(script, aggregation, is_ours, edits).keep(sums);
}

}  // namespace fifomux::run
