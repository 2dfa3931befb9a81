#pragma once

#include <algorithm>
#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/number.hpp"
#include "base/units.hpp"
#include "metric/histogram.hpp"
#include "metric/quota.hpp"

// What an aggregator makes of blocks, and a sink takes.

namespace fifomux {

struct Statistic {
  enum class Kind : std::uint8_t {
    kSum,
    kMean,
    kMin,
    kMax,
    kLast,
    kCount,
    kRate,
    kPercentile,
    kBuckets,
    kDistribution,
    kLevel,  // what does not add up over time: a rate, a ratio, or a gauge
    // The rest cannot be asked for by name.
    kRunningTotal,  // a count that the daemon keeps of itself
    kHistogram,     // for the sinks that take histograms whole
    kStack,         // the sum of one whole stack, for flame graphs
    kMaxValue = kStack,
  };

  Kind kind = Kind::kSum;
  double percent = 0;

  /// Throws SettingError.
  static Statistic parse(std::string_view text);

  /// As written in a metric's name: `mean`, `p99_9`.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool suits_rows() const {
    return kind <= Kind::kPercentile || kind == Kind::kLevel;
  }
  [[nodiscard]] bool suits_histograms() const {
    return kind >= Kind::kCount && kind != Kind::kLevel;
  }

  bool operator==(const Statistic&) const = default;
  void persist(auto& archive) { archive(kind, percent); }
};

struct Tag {
  std::string name;
  std::string value;

  bool operator==(const Tag&) const = default;
  void persist(auto& archive) { archive(name, value); }
};

/// What all the points of one input share.
struct Origin {
  std::string source;
  std::string prefix;
  std::string path;
  std::vector<Tag> tags;

  bool operator==(const Origin&) const = default;
  void persist(auto& archive) { archive(source, prefix, path, tags); }
};

/// A rule's `help`, `unit` and `buckets`, for the sinks that carry them.
struct Metadata {
  std::string help;
  std::string unit;
  std::vector<double> bounds;  // of a histogram, rising and scaled; none for the tracer's own
};

/// What a point measures, which is the end of its name.
struct Quantity {
  Statistic statistic;
  std::string suffix;  // ".value name.statistic", either of which may be absent
  bool of_histogram = false;
  double scale = 1;  // of a histogram's bounds; values are scaled already
  /// Multiplies a bound for the name of its bucket, to which the user's scale does not apply.
  double bound_unit = 1;
  std::shared_ptr<const Metadata> metadata;  // usually null

  /// Whether two of its points make one by addition, and it is 0 when nothing happens.
  [[nodiscard]] bool adds_up() const {
    using Kind = Statistic::Kind;
    const Kind kind = statistic.kind;
    return kind == Kind::kSum || kind == Kind::kRate || kind == Kind::kBuckets ||
           kind == Kind::kStack || kind == Kind::kHistogram ||
           (kind == Kind::kCount && of_histogram);
  }

  /// Its points are one number each, as opposed to a histogram or a stack.
  [[nodiscard]] bool is_scalar() const {
    using Kind = Statistic::Kind;
    return statistic.kind != Kind::kDistribution && statistic.kind != Kind::kHistogram &&
           statistic.kind != Kind::kStack;
  }
};

/// A series among those of one catalog. Ids are small, so that a sink can index an array by them.
using SeriesId = std::uint32_t;
inline constexpr SeriesId kNoSeries = UINT32_MAX;

struct Point {
  /// Between the suffix of a quantity and the bound of a bucket.
  static constexpr const char* kBucketInfix = ".bucket.le_";
  SeriesId series = kNoSeries;
  std::uint32_t bucket = 0;  // its index in the histogram, for kBuckets
  const Quantity* quantity = nullptr;
  const Histogram* histogram = nullptr;
  Number value;

  /// The quantity's suffix, followed by the bound if the point is a bucket.
  [[nodiscard]] std::string suffix() const;
};

/// What a series is called, before any sink has made that legal.
struct SeriesName {
  std::string path;                    // segments joined by dots, or a folded stack
  std::vector<std::string_view> tags;  // values as the tracer wrote them, for the first tag_names
  std::span<const Tag> fixed_tags;     // the input's, and those of its rules
  std::span<const Quantity> quantities;
  std::size_t segments = 0;  // of the path
};

/// The series of one aggregation of one input.
class SeriesCatalog {
 public:
  /// What the catalogs of one input share.
  struct Input {
    Origin origin;
    Quota quota;
  };

  SeriesCatalog(std::shared_ptr<Input> input, std::string aggregation,
                std::vector<std::string> tag_names = {})
      : input_(std::move(input)),
        aggregation_(std::move(aggregation)),
        tag_names_(std::move(tag_names)) {}
  virtual ~SeriesCatalog() = default;

  /// What one sink remembers of these series. The catalog lists the memos, because with thousands
  /// of inputs a lookup in a map of the sink's would miss the cache at every step.
  struct Memo : boost::intrusive::list_base_hook<
                    boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    const void* owner = nullptr;
  };
  [[nodiscard]] Memo* find_memo(const void* owner) const {
    const auto found = std::ranges::find(memos_, owner, &Memo::owner);
    return found == memos_.end() ? nullptr : &*found;
  }
  /// It leaves the list when it is destroyed.
  void add_memo(Memo& memo, const void* owner) const {
    memo.owner = owner;
    memos_.push_back(memo);
  }

  /// Fills `name`, whose views last only until the aggregator is next fed or a window is destroyed.
  virtual void describe(SeriesId id, SeriesName& name) const = 0;

  [[nodiscard]] Input& input() const { return *input_; }
  [[nodiscard]] const Origin& origin() const { return input_->origin; }
  /// The aggregation's name as it is sent: a legal path, or empty.
  [[nodiscard]] const std::string& aggregation() const { return aggregation_; }
  /// What the tracer calls it.
  [[nodiscard]] virtual const std::string& printed_name() const { return aggregation_; }
  [[nodiscard]] const std::vector<std::string>& tag_names() const { return tag_names_; }

  /// For the sinks that make labels of a path's segments: their names, if a script gives them.
  std::vector<std::string> segment_names;

 private:
  std::shared_ptr<Input> input_;
  std::string aggregation_;
  std::vector<std::string> tag_names_;
  mutable boost::intrusive::list<Memo, boost::intrusive::constant_time_size<false>> memos_;
};

/// Calls `visit(name, value)` for each tag of a series: first those of its key, then the fixed
/// ones.
template <typename Visit>
void for_each_tag(const SeriesCatalog& catalog, const SeriesName& name, Visit visit) {
  for (std::size_t index = 0; index < name.tags.size(); ++index) {
    visit(catalog.tag_names()[index], name.tags[index]);
  }
  for (const Tag& tag : name.fixed_tags) visit(tag.name, tag.value);
}

/// Which sinks a window is for. All the windows of a catalog have the same.
enum class Audience : std::uint8_t { kAllSinks, kNetworkSinks, kLocalSinks };

/// A window that has closed. It never changes, so each sink can take its points at its own pace.
///
/// An id means the same series until a window lists it as forgotten, and is used again once that
/// window is destroyed. So a sink must see every window of a catalog, and let go of them in order.
class ClosedWindow {
 public:
  virtual ~ClosedWindow() = default;

  [[nodiscard]] virtual std::shared_ptr<const SeriesCatalog> catalog() const = 0;
  [[nodiscard]] virtual Timestamp time() const = 0;
  /// For a sink that shows each gauge until it is replaced.
  struct Freshness {
    Instant arrived;                   // see Tick
    Duration lasts = Duration::max();  // after this the next window is overdue
  };
  [[nodiscard]] virtual Freshness freshness() const { return {}; }
  /// In order of first appearance.
  [[nodiscard]] virtual std::span<const SeriesId> series() const = 0;
  /// Appends the points of `count` of the series, from the one at `first`. They last as long as
  /// the window. It may stop early once there are `enough`, and returns how many series it did.
  virtual std::size_t make_points(std::size_t first, std::size_t count, std::vector<Point>& points,
                                  std::size_t enough) const = 0;
  /// The series that will not appear after this window.
  [[nodiscard]] virtual std::span<const SeriesId> forgotten() const = 0;
  /// The rows were keyed by stacks, so kStack points repeat the sums stack by stack.
  [[nodiscard]] virtual bool has_stacks() const = 0;
  [[nodiscard]] virtual bool has_histograms() const { return false; }
  /// About how much memory it holds.
  [[nodiscard]] virtual Bytes memory() const = 0;
};

}  // namespace fifomux
