#include "config/unused_rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/messages.hpp"
#include "config/resolve.hpp"

namespace fifomux {

void UnusedRules::see_input(std::string_view name, std::string_view zone,
                            const std::function<bool(const std::string&)>& has_aggregation) {
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    const Rule& rule = rules_[index];
    if (uses_[index] == Use::kWhole || !rule_applies(rule, name, zone)) continue;
    const bool is_whole =
        !rule.aggregation || !has_aggregation || has_aggregation(*rule.aggregation);
    uses_[index] = is_whole ? Use::kWhole : Use::kInputOnly;
  }
}

std::vector<std::string> UnusedRules::warnings() const {
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    const Rule& rule = rules_[index];
    std::vector<std::string> globs;
    if (rule.match) globs.push_back(fmt::format("match \"{}\"", *rule.match));
    if (rule.zone) globs.push_back(fmt::format("zone \"{}\"", *rule.zone));
    const bool has_input = uses_[index] == Use::kInputOnly;
    if (rule.aggregation && has_input) {
      globs.push_back(fmt::format("aggregation \"{}\"", *rule.aggregation));
    }
    if (uses_[index] == Use::kWhole || globs.empty()) continue;
    texts.push_back(with_short_quotes(fmt::format(
        "{}: the rule with {} matches no {}; correct it, unless that has not started yet",
        rule.place, fmt::join(globs, " and "), has_input ? "aggregation so far" : "input")));
  }
  return texts;
}

}  // namespace fifomux
