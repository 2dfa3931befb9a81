#include "config/resolve.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "aggregate/series/key_shape.hpp"
#include "base/pattern.hpp"
#include "config/options.hpp"
#include "metric/name.hpp"
#include "parse/table/toolbox.hpp"
#include "yaml/messages.hpp"

namespace fifomux {
namespace {

struct Step {
  std::optional<std::string> aggregation;
  std::shared_ptr<const Change> change;
};

void add_steps(std::vector<Step>& steps, const Changes& changes,
               const std::optional<std::string>& aggregation = {}) {
  for (const auto& change : changes) {
    if (!change->set_daemon) steps.push_back({aggregation, change});
  }
}

InputSettings apply(const std::vector<Step>& steps) {
  InputSettings settings;
  for (const Step& step : steps) {
    if (step.change->set_input) step.change->set_input(settings);
  }
  return settings;
}

/// Commas stay, because dtrace2wf.rb sends them and Wavefront takes them.
std::string path_from_file_name(std::string_view name) {
  std::string path;
  append_legal(path, name, [](Character c) {
    return c.code < 0x80 &&
           (is_segment_char(static_cast<char>(c.code)) || c.code == '.' || c.code == ',');
  });
  return path;
}

std::string steps_text(const std::vector<Step>& steps) {
  std::map<const Option*, std::string> in_force;  // in the order of the table
  std::string narrow;
  for (const auto& [aggregation, change] : steps) {
    const Option& option = *change->option;
    if (aggregation) {
      narrow +=
          fmt::format("{} of aggregation \"{}\": {}\n", option.key, *aggregation, change->text);
      continue;
    }
    if (option.key == "chunks" || option.key == "interval") {
      for (const char* key : {"chunks", "interval"}) in_force.erase(find_option(key));
    }
    std::string& text = in_force[&option];
    const bool adds_up = (option.key == "tags" || option.key == "ratios") && !text.empty();
    text = adds_up ? text + " + " + change->text : change->text;
  }
  std::string text;
  for (const auto& [option, value] : in_force) {
    if (option->key != "source" && option->key != "name") {
      text += fmt::format("{}: {}\n", option->key, value);
    }
  }
  return text + narrow;
}

WindowSettings window_settings(const InputSettings& settings, const std::vector<Step>& steps) {
  WindowSettings window = static_cast<const WindowSettings&>(settings);
  window.listed.labels = settings.description().labels;
  // Neighbours with one glob make one rule, so that their order does not tell settings apart.
  for (const auto& [glob, change] : steps) {
    if (!change->set_rule) continue;
    if (window.rules.empty() || window.rules.back().glob != glob) window.rules.push_back({glob});
    change->set_rule(window.rules.back());
  }
  return window;
}

/// What is wrong with the tags of the points that `naming` applies to, if anything.
std::string fault_in_tags(const InputSettings& settings, const WindowSettings& window,
                          const Naming& naming) {
  constexpr std::size_t kMostTags = 20;
  std::vector<Tag> fixed = settings.tags;
  merge_tags(fixed, naming.tags);
  std::vector<std::string> names = KeyShape(naming.columns.value_or(window.listed)).tags();
  std::ranges::transform(fixed, std::back_inserter(names), &Tag::name);
  names.push_back(settings.zone_tag);
  std::erase(names, "");
  if (names.size() > kMostTags) return "Wavefront takes at most 20 tags on a point; remove some";
  std::set<std::string> seen;
  for (const std::string& name : names) {
    // Prometheus has only _ for both . and -.
    std::string label = name;
    std::ranges::replace_if(
        label, [](char c) { return c == '.' || c == '-'; }, '_');
    if (!seen.insert(label).second) {
      return fmt::format(
          "the tag \"{}\" is set twice, among tags, columns and zone_tag; rename one", name);
    }
  }
  return {};
}

std::string fault_in(const InputSettings& settings, const WindowSettings& window) {
  if (settings.format == Format::kDtrace2wf && (!settings.columns.empty() || settings.headings ||
                                                settings.separator || !settings.end.empty())) {
    return "the dtrace2wf format is fixed, and takes no columns, separator or end; use --format "
           "auto";
  }
  if (!settings.tool.empty() && settings.tool != ParseSettings::kNoTool) {
    const std::vector<std::string> names = table::names_of_tools(settings);
    if (std::ranges::count(names, settings.tool) == 0) {
      return unknown_word("tool", settings.tool, names, "fifomux-formats(7)");
    }
  }
  std::string fault = fault_in_tags(settings, window, {});
  for (const AggregationRule& rule : window.rules) {
    if (!fault.empty() || (!rule.columns && rule.tags.empty())) continue;
    // Most globs are names, and so match themselves.
    Naming naming = window.naming(rule.glob.value_or(""));
    merge_tags(naming.tags, rule.tags);
    if (rule.columns) naming.columns = rule.columns;
    fault = fault_in_tags(settings, window, naming);
  }
  return fault;
}

std::string fault_in(const std::vector<Step>& steps) {
  const InputSettings settings = apply(steps);
  return fault_in(settings, window_settings(settings, steps));
}

}  // namespace

std::vector<std::string> receivers_of(const Config& config) {
  const bool has_network = std::ranges::any_of(config.daemon.sinks, &SinkPlan::over_network);
  std::vector<std::string> names;
  for (const SinkPlan& sink : config.daemon.sinks) {
    if (sink.over_network == has_network) names.push_back(sink.name);
  }
  return names;
}

bool rule_applies(const Rule& rule, std::string_view name, std::string_view zone) {
  const bool in_zone =
      !rule.zone || (zone.empty() ? rule.zone->empty() : glob_matches(*rule.zone, zone));
  return in_zone && (!rule.match || glob_matches(*rule.match, name));
}

ResolvedInput resolve_input(const Config& config, const InputEntry& entry,
                            std::string_view file_name, const std::string& zone) {
  std::vector<Step> steps;
  add_steps(steps, config.changes);
  const std::size_t top_level = steps.size();
  add_steps(steps, entry.changes);
  const auto path_of = [&](const InputSettings& settings) {
    return settings.name.empty() ? path_from_file_name(file_name) : settings.name;
  };
  const std::string path = path_of(apply(steps));

  steps.resize(top_level);
  for (const Rule& rule : config.rules) {
    if (rule_applies(rule, path, zone)) add_steps(steps, rule.changes, rule.aggregation);
  }
  add_steps(steps, entry.changes);
  InputSettings settings = apply(steps);
  Changes changes;
  for (const Step& step : steps) changes.push_back(step.change);
  if (const auto grown =
          grown_default(changes, "limits.memory", "max_series", settings.max_series)) {
    grown->set_input(settings);
    steps.push_back({{}, grown});
  }

  ResolvedInput input{
      {.origin = {settings.source, settings.prefix, path_of(settings), settings.tags},
       .parse = static_cast<const ParseSettings&>(settings),
       .window = window_settings(settings, steps),
       .memory = settings.memory,
       .stale_after = settings.stale_after,
       .explain = settings.explain,
       .matched_name = path,
       .receivers = receivers_of(config),
       .has_local_sink = !std::ranges::all_of(config.daemon.sinks, &SinkPlan::over_network)}};
  if (std::ranges::any_of(config.daemon.sinks, &SinkPlan::over_network)) {
    // dtrace2wf must send the script's lines, so it shifts times instead of merging windows.
    input.window.same_second =
        settings.format == Format::kDtrace2wf ? SameSecond::kShift : SameSecond::kMerge;
  }
  input.parse.reports_row_times = input.window.clock == Clock::kInput;
  input.fault = fault_in(settings, input.window);
  input.follow = settings.follow;
  if (!zone.empty() && settings.zone_tag.empty()) input.origin.source = zone;
  if (!zone.empty() && !settings.zone_tag.empty()) {
    input.origin.tags.push_back({settings.zone_tag, zone});
  }
  for (const Tag& tag : input.origin.tags) input.parse.fixed_tags.push_back(tag.name);
  input.window.whole_stacks = std::ranges::any_of(config.daemon.sinks, &SinkPlan::takes_stacks);
  input.text = fmt::format("name: {}\nsource: {}\n{}", input.origin.path, input.origin.source,
                           steps_text(steps));
  return input;
}

ResolvedInput resolve_top_level(const Config& config, const InputEntry& entry) {
  Config bare;
  bare.changes = config.changes;
  return resolve_input(bare, entry, {}, {});
}

std::string daemon_settings_text(const Config& config) {
  std::map<const Option*, std::string> in_force;
  for (const auto& change : config.changes) {
    if (change->set_daemon && change->option->key != "check") {
      in_force[change->option] = change->text;
    }
  }
  std::string text;
  for (const auto& [option, value] : in_force) text += fmt::format("{}: {}\n", option->key, value);
  return text;
}

bool may_follow(const Config& config) {
  const auto follows = [](const auto& owner) {
    return std::ranges::any_of(owner.changes, [](const auto& change) {
      InputSettings settings;
      if (change->option->key == "follow") change->set_input(settings);
      return settings.follow;
    });
  };
  return follows(config) || std::ranges::any_of(config.rules, follows) ||
         std::ranges::any_of(config.inputs, follows);
}

std::string follow_settings_text(const Config& config, const InputEntry& entry) {
  std::string text = entry.path;
  const auto add = [&](const Changes& changes, const Rule& rule) {
    for (const auto& change : changes) {
      if (change->option->key != "follow") continue;
      text += fmt::format("\n{} {} {}", rule.match.value_or("*"), rule.zone.value_or("-"),
                          change->text);
    }
  };
  add(config.changes, {});
  for (const Rule& rule : config.rules) add(rule.changes, rule);
  add(entry.changes, {});
  return text;
}

void check_rules(const Config& config) {
  const auto check = [&](const Changes& changes, const std::optional<std::string>& glob = {}) {
    std::vector<Step> steps;
    add_steps(steps, config.changes);
    add_steps(steps, changes, glob);
    const std::string fault = fault_in(steps);
    if (fault.empty()) return;
    // The setting to blame is the one that brings the fault about.
    while (!fault_in({steps.begin(), steps.end() - 1}).empty()) steps.pop_back();
    throw SettingError(steps.back().change->place + ": " + fault);
  };
  check({});
  for (const Rule& rule : config.rules) check(rule.changes, rule.aggregation);
  for (const InputEntry& entry : config.inputs) {
    if (!entry.changes.empty()) check(entry.changes);
  }
}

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
