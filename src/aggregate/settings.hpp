#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "metric/blocks.hpp"
#include "base/pattern.hpp"
#include "metric/point.hpp"
#include "base/units.hpp"

namespace fifomux {

enum class Clock : std::uint8_t { kNow, kInput, kMaxValue = kInput };

/// What becomes of a window that would get the same second as an earlier one. Many receivers would
/// keep only one of the two.
enum class SameSecond : std::uint8_t {
  kShare,  // it keeps that second; for when there is no network sink
  kMerge,  // it waits for the next second, and takes in the blocks that come until then
  kShift,  // it goes at once, with the next second that is free
  kMaxValue = kShift,
};

/// What is worked out for one aggregation, or for one named value of it.
struct Arithmetic {
  bool cumulative = false;
  bool drop = false;
  std::vector<Statistic> statistics;  // those that do not suit the data are passed over
  double scale = 1;
  std::size_t top = 0;  // 0 keeps all
  bool zero = false;
};

/// What the parts of one aggregation's keys are for, and what its values are called.
struct AggregationColumns {
  /// For each part: the name of its tag, "" for a segment, or nullopt if it is passed over.
  std::vector<std::optional<std::string>> keys;
  StoredValueNames values;

  bool operator==(const AggregationColumns&) const = default;
  void persist(auto& archive) { archive(keys, values); }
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
  std::optional<AggregationColumns> columns;
  std::vector<Rewrite> rewrites;
};

/// Changes the arithmetic and the naming of the aggregations and the values whose name matches.
struct AggregationRule {
  std::optional<std::string> glob;  // none matches all
  std::optional<bool> cumulative;
  std::optional<bool> drop;
  std::optional<AggregationColumns> columns;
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

  [[nodiscard]] bool matches(std::string_view aggregation, std::string_view value_name = {}) const;
  bool operator==(const AggregationRule&) const = default;
  void persist(auto& archive) {
    archive(glob, cumulative, drop, columns, rewrites, statistics, scale, top, zero, rename, help,
            unit, buckets, tags);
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

struct WindowSettings {
  std::uint32_t chunks = 1;
  Duration interval{};  // if not zero, it closes the windows instead
  Duration settle{};
  SameSecond same_second = SameSecond::kShare;
  Clock clock = Clock::kNow;
  /// False for a file, whose blocks arrive at a speed that means nothing.
  bool live = true;
  bool whole_stacks = false;

  std::size_t max_series = 100'000;
  std::size_t max_keys = 400'000;
  std::size_t max_aggregations = 1000;
  std::size_t max_buckets = 4096;

  /// For each part of a key, the name of the tag that it becomes, or "" for none.
  std::vector<std::string> key_tags;
  std::vector<RatioRule> ratios;
  std::vector<AggregationRule> rules;  // a later one outranks an earlier one

  [[nodiscard]] Arithmetic arithmetic(std::string_view aggregation,
                                      std::string_view value_name = {}) const;
  [[nodiscard]] Naming naming(std::string_view aggregation, std::string_view value_name = {}) const;
  /// Whether a window has several ticks, and no rule says what to make of them.
  [[nodiscard]] bool sums_ticks_by_default() const {
    const auto chooses = [](const AggregationRule& rule) {
      return (rule.statistics && !rule.statistics->empty()) || rule.cumulative.value_or(false);
    };
    return (chunks > 1 || interval > Duration::zero()) && std::ranges::none_of(rules, chooses);
  }
  /// Whether the two differ at most in when windows close, and in what is sent of them.
  [[nodiscard]] bool has_same_series_as(const WindowSettings& other) const;
  bool operator==(const WindowSettings&) const = default;
  void persist(auto& archive) {
    archive(chunks, interval, settle, same_second, clock, live, whole_stacks, max_series, max_keys,
            max_aggregations, max_buckets, key_tags, ratios, rules);
  }
};

}  // namespace fifomux
