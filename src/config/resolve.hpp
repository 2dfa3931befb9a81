#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"
#include "pipeline/settings.hpp"

namespace fifomux {

/// The settings in force for one input.
struct ResolvedInput : PipelineSettings {
  /// All of them as lines of YAML, for --check.
  std::string text;
  /// Why they cannot be used, if that is so.
  std::string fault;
  bool follow = false;
};

/// Whether its `match` and its `zone` fit an input with this metric path.
bool rule_applies(const Rule& rule, std::string_view name, std::string_view zone);

/// Lays the rules that match, and then `entry`, over the top level. `zone` is empty for the host.
ResolvedInput resolve_input(const Config& config, const InputEntry& entry,
                            std::string_view file_name, const std::string& zone);

/// The same with no rule, and so for no input in particular.
ResolvedInput resolve_top_level(const Config& config, const InputEntry& entry = {});

/// The settings that are not an input's, as lines of YAML.
std::string daemon_settings_text(const Config& config);

/// Whether any setting turns `follow` on.
bool may_follow(const Config& config);
/// All that bears on which files of `entry` are followed.
std::string follow_settings_text(const Config& config, const InputEntry& entry);

/// Throws SettingError if the top level, or a rule or an input with it, cannot be used.
void check_rules(const Config& config);

/// The names of the network sinks, or of all sinks if none is one. See PipelineSettings.
std::vector<std::string> receivers_of(const Config& config);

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
