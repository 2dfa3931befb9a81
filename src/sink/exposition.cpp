#include "sink/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "metric/hash.hpp"
#include "metric/name.hpp"
#include "sink/line_format.hpp"
#include "sink/twins.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kLongestLabel = 1024;
constexpr std::size_t kMostBuckets = 8192;
constexpr std::array<std::string_view, 3> kHistogramEndings{"_bucket", "_count", "_sum"};

std::string prometheus_name(std::string_view text) {
  std::string name = is_digit(text.front()) ? "_" : "";
  for (const char c : text) name += is_letter(c) || is_digit(c) ? c : '_';
  return name;
}

void append_label(std::string& out, std::string_view name, std::string_view text) {
  // An empty value would mean no label, so it becomes "_" like any other that is illegal.
  std::string value;
  append_legal(value, text, [](Character c) { return c.is_printable(); });
  shorten(value, 0, kLongestLabel);
  out += (out.empty() ? "" : ",") + prometheus_name(name) + "=\"";
  for (const char c : value) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

std::string labels_of(const Batch& batch, const Point& point) {
  std::string labels;
  append_label(labels, "source", batch.origin->source);
  std::string_view path = point.path;
  for (int position = 1; !path.empty(); ++position) {
    append_label(labels, position == 1 ? "key" : fmt::format("key{}", position),
                 take_until(path, '.'));
  }
  // In the order of their names, so that one set of labels has one text.
  std::vector<std::pair<std::string, std::string_view>> tags;
  for_each_tag(batch, point, [&](std::string_view name, std::string_view value) {
    tags.emplace_back(prometheus_name(name), value);
  });
  std::ranges::sort(tags);
  for (const auto& [name, value] : tags) append_label(labels, name, value);
  return labels;
}

}  // namespace

std::optional<Exposition::Type> Exposition::type_of(const Quantity& quantity) {
  using Kind = Statistic::Kind;
  switch (quantity.statistic.kind) {
    case Kind::kSum:
    case Kind::kRunningTotal: return Type::kCounter;
    case Kind::kHistogram: return Type::kHistogram;
    case Kind::kBuckets:
    case Kind::kDistribution:
    case Kind::kStack: return std::nullopt;
    case Kind::kCount: return quantity.of_histogram ? std::nullopt : std::optional(Type::kGauge);
    default: return Type::kGauge;
  }
}

/// A histogram's lines have names of their own, which no other family may take.
bool Exposition::clashes(const std::string& name, Type type) const {
  return std::ranges::any_of(kHistogramEndings, [&](std::string_view ending) {
    if (type == Type::kHistogram && families_.contains(name + std::string(ending))) return true;
    if (!name.ends_with(ending)) return false;
    const auto stem = families_.find(name.substr(0, name.size() - ending.size()));
    return stem != families_.end() && stem->second.type == Type::kHistogram;
  });
}

Exposition::Family* Exposition::find_family(const std::string& name, Type type,
                                            const std::string& help) {
  const auto found = families_.find(name);
  if (found != families_.end()) return found->second.type == type ? &found->second : nullptr;
  if (clashes(name, type)) return nullptr;
  return &families_.emplace(name, Family{type, help}).first->second;
}

std::optional<Drop> Exposition::add_point(Family& family, std::string labels, const Point& point,
                                          std::uint64_t owner, Instant now) {
  const bool is_histogram = family.type == Type::kHistogram;
  if (is_histogram ? point.histogram->has_negative_count()
                   : family.type == Type::kCounter && point.value < Number()) {
    return Drop::kNegative;
  }
  auto entry = family.samples.lower_bound(labels);
  if (entry == family.samples.end() || entry->first != labels) {
    if (series_ >= max_series_) return Drop::kTooManySeries;
    ++series_;
    entry = family.samples.emplace_hint(entry, std::move(labels),
                                        Sample{.scale = point.quantity->scale, .owner = owner});
  }
  Sample& sample = entry->second;
  if (is_histogram) {
    if (sample.scale != point.quantity->scale) sample.histogram.clear();
    sample.scale = point.quantity->scale;
    if (sample.histogram.buckets().size() > kMostBuckets) return Drop::kTooManySeries;
    // Prometheus takes a bucket to begin where the one before ends, so that one has to be there.
    std::int64_t covered = Bucket::kNoLow;
    for (const Bucket& bucket : point.histogram->buckets()) {
      if (bucket.count != 0 && bucket.low != Bucket::kNoLow && bucket.low - 1 > covered) {
        sample.histogram.add({bucket.low - 1, bucket.low - 1, 0});
      }
      sample.histogram.add(bucket);
      covered = bucket.high;
    }
  } else if (point.quantity->statistic.kind == Statistic::Kind::kSum) {
    sample.value += point.value;
  } else {
    if (sample.owner != owner) return Drop::kNameTaken;
    sample.value = point.value;
  }
  sample.updated = now;
  return std::nullopt;
}

void Exposition::add(const Batch& batch, Instant now) {
  std::span<const Point> points = batch.points;
  std::vector<Point> merged;
  if (batch.may_collide) {
    const auto identity = [&](const Point& point) {
      // Counters and histograms add up by themselves.
      const bool is_gauge = type_of(*point.quantity) == Type::kGauge;
      return is_gauge ? point.quantity->suffix + labels_of(batch, point) : std::string();
    };
    points = merged = merge_twins(points, identity, ledger_);
  }
  const std::string head = name_head(batch);
  const Quantity* quantity = nullptr;
  Family* family = nullptr;
  std::uint64_t owner = 0;
  for (const Point& point : points) {
    const auto type = type_of(*point.quantity);
    if (!type) continue;
    if (std::exchange(quantity, point.quantity) != point.quantity) {
      const std::string dotted = head + quantity->suffix;
      std::string name = prometheus_name(dotted);
      if (type == Type::kCounter && !name.ends_with("_total")) name += "_total";
      family = find_family(name, *type, dotted);
      owner = hash(dotted, process_seed());
    }
    ledger_.produce(1);
    const auto refusal = family != nullptr
                             ? add_point(*family, labels_of(batch, point), point, owner, now)
                             : Drop::kNameTaken;
    refusal ? ledger_.drop(*refusal, 1) : ledger_.send(1);
  }
}

void Exposition::expire(Instant before) {
  for (auto& [name, family] : families_) {
    series_ -= std::erase_if(family.samples,
                             [&](const auto& entry) { return entry.second.updated < before; });
  }
  std::erase_if(families_, [](const auto& entry) { return entry.second.samples.empty(); });
}

/// Tracers print no sum, so there is no _sum.
void Exposition::write_histogram(const std::string& name, const std::string& labels,
                                 const Sample& sample, std::string& out) {
  const auto bound = [&](const Bucket& bucket) {
    return bucket.high == Bucket::kNoHigh ? "+Inf" : Number(bucket.high).times(sample.scale).text();
  };
  const std::span<const Bucket> buckets = sample.histogram.buckets();
  Int128 total = 0;
  for (std::size_t index = 0; index < buckets.size(); ++index) {
    total += buckets[index].count;
    const std::string le = bound(buckets[index]);
    // Prometheus reads bounds as doubles, in which two huge ones can be the same.
    const bool same_as_next =
        index + 1 < buckets.size() && buckets[index + 1].high != Bucket::kNoHigh &&
        (le == bound(buckets[index + 1]) ||
         static_cast<double>(buckets[index].high) == static_cast<double>(buckets[index + 1].high));
    if (le == "+Inf" || same_as_next) continue;
    fmt::format_to(std::back_inserter(out), "{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, le,
                   total);
  }
  fmt::format_to(std::back_inserter(out),
                 "{0}_bucket{{{1},le=\"+Inf\"}} {2}\n{0}_count{{{1}}} {2}\n", name, labels, total);
}

bool Exposition::write(Progress& progress, std::size_t enough, std::string& out) const {
  constexpr std::array<std::string_view, 3> kTypeNames{"counter", "gauge", "histogram"};
  for (auto entry = families_.lower_bound(progress.family); entry != families_.end(); ++entry) {
    const auto& [name, family] = *entry;
    if (name != progress.family) progress = {name, std::nullopt};
    auto next =
        progress.labels ? family.samples.upper_bound(*progress.labels) : family.samples.begin();
    if (!progress.labels && next != family.samples.end()) {
      fmt::format_to(std::back_inserter(out), "# HELP {0} {1}, from fifomux.\n# TYPE {0} {2}\n",
                     name, family.help, kTypeNames[static_cast<std::size_t>(family.type)]);
    }
    for (; next != family.samples.end(); ++next) {
      const auto& [labels, sample] = *next;
      if (family.type == Type::kHistogram) {
        write_histogram(name, labels, sample, out);
      } else {
        fmt::format_to(std::back_inserter(out), "{}{{{}}} {}\n", name, labels, sample.value.text());
      }
      if (out.size() >= enough) {
        progress.labels = labels;
        return true;
      }
    }
  }
  return false;
}

}  // namespace fifomux
