#pragma once

#include <string>
#include <vector>

#include "config/settings.hpp"
#include "yaml/scalars.hpp"

// One function for each kind of value that an option can have. All throw SettingError.

namespace fifomux {

std::size_t read_count(const Value& value);
Bytes read_size(const Value& value);
Duration read_duration(const Value& value);
Duration read_nonzero_duration(const Value& value);
/// A duration, or a switch for the usual one.
Duration read_period(const Value& value);
/// `what` is its kind, for an error.
std::string read_settings_file(const std::string& path, std::string_view what);
/// The descriptions in these files, and in the *.yaml of these directories.
std::vector<UsersTool> read_tools(const Value& value);
/// Whether it is `keep`.
bool read_first_report(const Value& value);
double read_scale(const Value& value);

std::string read_metric_path(const Value& value);
std::string read_tag_name(const Value& value);
std::vector<Tag> read_tags(const Value& value);
std::vector<SinkPlan> read_sinks(const Value& value);

Format read_format(const Value& value);
Clock read_clock(const Value& value);
std::vector<Column> read_columns(const Value& value);
/// Nothing if the list goes by position.
std::optional<std::vector<HeadingRule>> read_heading_rules(const Value& value);
Description read_aggregation_columns(const Value& value);
char read_separator(const Value& value);
Pattern read_pattern(const Value& value);
std::vector<Section> read_sections(const Value& value);
std::vector<Statistic> read_statistics(const Value& value);
std::vector<Rewrite> read_rewrites(const Value& value);
std::vector<double> read_bounds(const Value& value);
std::vector<RatioRule> read_ratios(const Value& value);

}  // namespace fifomux
