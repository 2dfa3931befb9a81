#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metric/histogram.hpp"
#include "metric/number.hpp"
#include "metric/statistic.hpp"
#include "metric/units.hpp"

namespace fifomux {

struct Tag {
  std::string name;
  std::string value;

  bool operator==(const Tag&) const = default;
};

/// What all the points of one input share.
struct Origin {
  std::string source;
  std::string prefix;
  std::string path;
  std::vector<Tag> tags;

  bool operator==(const Origin&) const = default;
};

/// What a point measures, which is the end of its name.
struct Quantity {
  Statistic statistic;
  std::string suffix;  // ".value name.statistic", either of which may be absent
  bool of_histogram = false;
  double scale = 1;  // of a histogram's bounds; values are scaled already
};

struct Point {
  /// The keys that are part of the name, as segments joined by dots; or a folded stack.
  std::string_view path;
  /// The keys that are tags, as the tracer wrote them (see key.hpp).
  std::string_view tags;
  const Quantity* quantity = nullptr;
  const Histogram* histogram = nullptr;  // for kHistogram and kDistribution
  Number value;
  /// 16 bytes can be read from the start of the path, so a short one is copied in one step.
  bool path_is_padded = false;
};

/// Points of one window of one aggregation. Every view dangles once the receiver returns.
struct Batch {
  const Origin* origin = nullptr;
  std::string_view aggregation;            // a segment, or empty
  std::span<const std::string> tag_names;  // of Point::tags
  Timestamp time;
  std::span<const Point> points;
  /// Two of the points may get one name once a sink has made it legal. Then this is the whole
  /// window; otherwise a large window comes in several batches.
  bool may_collide = false;
  /// The rows were keyed by stacks, so kStack points repeat the sums in finer parts.
  bool has_stacks = false;
  bool has_histograms = false;
  /// It has more points of the same window as the batch just before it.
  bool is_continued = false;
};

}  // namespace fifomux
