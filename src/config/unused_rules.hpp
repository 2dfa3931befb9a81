#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"

namespace fifomux {

/// Finds the rules that match nothing, which is mostly a slip in a glob.
class UnusedRules {
 public:
  /// `rules` must outlive it.
  explicit UnusedRules(const std::vector<Rule>& rules) : rules_(rules), uses_(rules.size()) {}

  /// `has_aggregation` takes a glob. Without it, the input may yet print any.
  void see_input(std::string_view name, std::string_view zone,
                 const std::function<bool(const std::string&)>& has_aggregation = {});
  /// One for each such rule, with its place.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  enum class Use : unsigned char { kNone, kInputOnly, kWhole };

  const std::vector<Rule>& rules_;
  std::vector<Use> uses_;
};

}  // namespace fifomux
