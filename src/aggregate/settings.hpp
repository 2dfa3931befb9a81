#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/pattern.hpp"
#include "metric/description.hpp"
#include "metric/point.hpp"
#include "timing/settings.hpp"

namespace fifomux {

/// What is worked out for one aggregation, or for one named value of it.
struct Arithmetic {
  /// Whether running totals, which a script is known to print, are to be sent as their growth.
  [[nodiscard]] bool takes_growth() const;

  std::optional<bool> cumulative;
  bool drop = false;
  std::vector<Statistic> statistics;  // those that do not suit the data are passed over
  double scale = 1;
  std::size_t top = 0;  // 0 keeps all
  bool zero = false;
};

struct Rewrite {
  std::variant<std::size_t, std::string> column;  // a position from 1, or the name of a tag
  Pattern match;
  std::string to;

  bool operator==(const Rewrite&) const = default;
  void persist(auto& archive) { archive(column, match, to); }
};

/// How one aggregation, or one named value of it, is presented.
struct Naming {
  std::optional<std::string> name;
  std::vector<Tag> tags;  // beside the input's, or in their place
  Metadata metadata;
  // Only a whole aggregation has these.
  std::optional<Description> columns;
  std::vector<Rewrite> rewrites;
  std::size_t frames = 1;
};

/// Changes the arithmetic and the naming of the aggregations and the values whose name matches.
struct AggregationRule {
  std::optional<std::string> glob;  // none matches all
  std::optional<bool> cumulative;
  std::optional<bool> drop;
  std::optional<Description> columns;
  std::optional<std::vector<Rewrite>> rewrites;
  std::optional<std::vector<Statistic>> statistics;
  std::optional<double> scale;
  std::optional<std::size_t> top;
  std::optional<bool> zero;
  std::optional<std::string> rename;
  std::optional<std::string> help;
  std::optional<std::string> unit;
  std::optional<std::vector<double>> buckets;
  std::vector<Tag> tags;
  std::optional<std::size_t> frames;

  [[nodiscard]] bool matches(std::string_view aggregation, std::string_view value_name = {}) const;
  bool operator==(const AggregationRule&) const = default;
  void persist(auto& archive) {
    archive(glob, cumulative, drop, columns, rewrites, statistics, scale, top, zero, rename, help,
            unit, buckets, tags);
    if (!archive.is_of_release_2()) archive(frames);
  }
};

/// Adds tags, each in place of any that has its name.
void merge_tags(std::vector<Tag>& tags, const std::vector<Tag>& later);

struct RatioRule {
  std::string name;
  std::string of;
  std::string per;
  double scale = 1;

  bool operator==(const RatioRule&) const = default;
  void persist(auto& archive) { archive(name, of, per, scale); }
};

struct WindowSettings : Timing {
  bool whole_stacks = false;

  std::size_t max_series = 100'000;
  std::size_t max_keys = 400'000;
  std::size_t max_aggregations = 1000;
  std::size_t max_buckets = 4096;

  Description listed;  // what --columns says of any aggregation that has no header
  std::vector<RatioRule> ratios;
  std::vector<AggregationRule> rules;  // a later one outranks an earlier one

  [[nodiscard]] Arithmetic arithmetic(std::string_view aggregation,
                                      std::string_view value_name = {}) const;
  [[nodiscard]] Naming naming(std::string_view aggregation, std::string_view value_name = {}) const;
  /// All that is known of an aggregation of which the input has said this much.
  [[nodiscard]] Description describe(const Description& printed) const;

  /// Whether a window has several ticks, and no rule says what to make of them.
  [[nodiscard]] bool sums_ticks_by_default() const {
    const auto chooses = [](const AggregationRule& rule) {
      return (rule.statistics && !rule.statistics->empty()) || rule.cumulative.value_or(false);
    };
    return (chunks > 1 || has_intervals()) && std::ranges::none_of(rules, chooses);
  }
  /// Whether the two differ at most in when windows close, and in what is sent of them.
  [[nodiscard]] bool has_same_series_as(const WindowSettings& other) const;
  bool operator==(const WindowSettings&) const = default;
  void persist(Archive& archive);
};

}  // namespace fifomux
