#include "sink/exposition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "metric/hash.hpp"
#include "metric/name.hpp"
#include "sink/encode/line_format.hpp"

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

std::string labels_of(const SeriesCatalog& catalog, SeriesId id) {
  SeriesName series;
  catalog.describe(id, series);
  std::string labels;
  append_label(labels, "source", catalog.origin().source);
  std::string_view path = series.path;
  for (int position = 1; !path.empty(); ++position) {
    append_label(labels, position == 1 ? "key" : fmt::format("key{}", position),
                 take_until(path, '.'));
  }
  // In the order of their names, so that one set of labels has one text.
  std::vector<std::pair<std::string, std::string_view>> tags;
  const auto add_tag = [&](std::string_view name, std::string_view value) {
    tags.emplace_back(prometheus_name(name), value);
  };
  for_each_tag(catalog, series, add_tag);
  for (const Tag& tag : catalog.origin().tags) add_tag(tag.name, tag.value);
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

std::variant<std::shared_ptr<Exposition::Sample>, Drop> Exposition::find_sample(
    const SeriesCatalog& catalog, const std::string& labels, const Quantity& quantity, Type type) {
  const std::string dotted = name_head(catalog.origin(), catalog.aggregation()) + quantity.suffix;
  std::string name = prometheus_name(dotted);
  if (type == Type::kCounter && !name.ends_with("_total")) name += "_total";
  Family* family = find_family(name, type, dotted);
  if (family == nullptr) return Drop::kNameTaken;

  auto entry = family->samples.lower_bound(labels);
  if (entry == family->samples.end() || entry->first != labels) {
    if (series_ >= max_series_) return Drop::kTooManySeries;
    ++series_;
    entry = family->samples.emplace_hint(
        entry, labels,
        std::make_shared<Sample>(Sample{.scale = quantity.scale, .owner = hash(dotted)}));
  }
  // Sums and histograms add up, whoever sends them.
  const bool is_replaced =
      type != Type::kHistogram && quantity.statistic.kind != Statistic::Kind::kSum;
  if (is_replaced && entry->second->owner != hash(dotted)) return Drop::kNameTaken;
  return entry->second;
}

/// Returns false if the sample has too many buckets.
bool Exposition::add_histogram(Sample& sample, const Point& point) {
  if (sample.scale != point.quantity->scale) sample.histogram.clear();
  sample.scale = point.quantity->scale;
  if (sample.histogram.buckets().size() > kMostBuckets) return false;
  // Prometheus takes a bucket to begin where the one before ends, so that one has to be there.
  std::int64_t covered = Bucket::kNoLow;
  for (const Bucket& bucket : point.histogram->buckets()) {
    if (bucket.count != 0 && bucket.low != Bucket::kNoLow && bucket.low - 1 > covered) {
      sample.histogram.add({bucket.low - 1, bucket.low - 1, 0});
    }
    sample.histogram.add(bucket);
    covered = bucket.high;
  }
  if (const Number* sum = point.histogram->sum()) {
    const Number* earlier = sample.histogram.sum();
    sample.histogram.set_sum(earlier == nullptr ? *sum : Number(*earlier) += *sum);
  }
  return true;
}

void Exposition::update(Sample& sample, const Point& point, Type type, Instant now) {
  using Kind = Statistic::Kind;
  const Kind kind = point.quantity->statistic.kind;
  // Two keys of one window can have the same labels once those are legal.
  const bool is_twin = std::exchange(sample.window, window_) == window_ && type == Type::kGauge;
  if (is_twin && kind != Kind::kRate) return ledger_.refuse(Drop::kTwin, 1);
  if (type != Type::kHistogram) {
    kind == Kind::kSum || is_twin ? sample.value += point.value : sample.value = point.value;
  } else if (!add_histogram(sample, point)) {
    return ledger_.refuse(Drop::kTooManySeries, 1);
  }
  sample.updated = now;
  if (is_twin) return;
  ledger_.produce(1);
  ledger_.send(1);
}

void Exposition::add(const Catalog& catalog, std::span<const Point> points, Instant now) {
  Targets& known = targets_[catalog];
  std::string labels;
  SeriesId labelled = kNoSeries;
  for (const Point& point : points) {
    const auto type = type_of(*point.quantity);
    if (!type) continue;
    if (type == Type::kHistogram ? point.histogram->has_negative_count()
                                 : type == Type::kCounter && point.value < Number()) {
      ledger_.refuse(Drop::kNegative, 1);
      continue;
    }
    if (point.series >= known.by_id.size()) known.by_id.resize(point.series + 1);
    std::vector<Target>& targets = known.by_id[point.series];
    auto target = std::ranges::find(targets, point.quantity, &Target::quantity);
    if (target == targets.end() || target->sample->expired) {
      if (std::exchange(labelled, point.series) != point.series) {
        labels = labels_of(*catalog, point.series);
      }
      auto found = find_sample(*catalog, labels, *point.quantity, *type);
      if (const Drop* refusal = std::get_if<Drop>(&found)) {
        ledger_.refuse(*refusal, 1);
        continue;
      }
      if (targets.empty()) ++known.series;
      if (target == targets.end()) target = targets.insert(target, {point.quantity});
      target->sample = std::get<std::shared_ptr<Sample>>(std::move(found));
    }
    update(*target->sample, point, *type, now);
  }
  if (known.series == 0) targets_.erase(catalog);
}

void Exposition::forget(const Catalog& catalog, std::span<const SeriesId> series) {
  const auto found = targets_.find(catalog);
  if (found == targets_.end()) return;
  Targets& known = found->second;
  for (const SeriesId id : series) {
    if (id < known.by_id.size() && !std::exchange(known.by_id[id], {}).empty()) --known.series;
  }
  if (known.series == 0) targets_.erase(found);
}

void Exposition::expire(Instant before) {
  for (auto& [name, family] : families_) {
    series_ -= std::erase_if(family.samples, [&](const auto& entry) {
      Sample& sample = *entry.second;
      if (sample.updated < before) sample = {.expired = true};
      return sample.expired;
    });
  }
  std::erase_if(families_, [](const auto& entry) { return entry.second.samples.empty(); });
}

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
  if (const Number* sum = sample.histogram.sum()) {
    fmt::format_to(std::back_inserter(out), "{}_sum{{{}}} {}\n", name, labels, sum->text());
  }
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
        write_histogram(name, labels, *sample, out);
      } else {
        fmt::format_to(std::back_inserter(out), "{}{{{}}} {}\n", name, labels,
                       sample->value.text());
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
