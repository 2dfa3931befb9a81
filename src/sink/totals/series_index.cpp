#include "sink/totals/series_index.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "os/log.hpp"
#include "sink/encode/line_format.hpp"

namespace fifomux {
namespace {

// The limit is for one series. A key may have any number of parts, and every line of a histogram
// repeats them.
constexpr Bytes kLongestLabels = 24 * kKiB;

}  // namespace

/// The family, if any, that prevents one of this type from having this name. A histogram's lines
/// have names of their own, which no other family may take.
SeriesIndex::Families::iterator SeriesIndex::conflicting_family(const std::string& name,
                                                                MetricType type) {
  if (const auto same = families_.find(name); same != families_.end()) {
    return same->second.type == type ? families_.end() : same;
  }
  for (const std::string_view suffix : naming_.histogram_suffixes()) {
    const auto line = families_.find(name + std::string(suffix));
    if (type == MetricType::kHistogram && line != families_.end()) return line;
    if (!name.ends_with(suffix)) continue;
    const auto stem = families_.find(name.substr(0, name.size() - suffix.size()));
    if (stem != families_.end() && stem->second.type == MetricType::kHistogram) return stem;
  }
  return families_.end();
}

/// If there is no room, it counts the point as dropped.
bool SeriesIndex::has_room_for_series(const Quota& quota) {
  const std::size_t most = max_series_;
  const std::size_t free = most - std::min(size_, most);
  const auto share = shares_.find(quota.zone());
  // A zone may have no more than it leaves to the others, and the last tenth is the host's.
  const std::size_t kept_free =
      quota.is_in_zone() ? most / 10 + (share != shares_.end() ? share->second : 0) : 0;
  if (free <= kept_free) {
    ledger_.refuse(Drop::kTooManySeries, 1,
                   quota.is_in_zone() ? "a zone has used up its share" : "");
    return false;
  }
  // Series outlive their keys here, and must not use up the memory that the other sinks need.
  if (quota.memory().pressure() < Pressure::kHigh) return true;
  ledger_.refuse(Drop::kNoMemory, 1);
  return false;
}

std::shared_ptr<StoredSeries> SeriesIndex::find_or_add(const SeriesCatalog& catalog,
                                                       std::span<const Tag> labels,
                                                       const Quantity& quantity, MetricType type) {
  const std::string& input = catalog.origin().path;
  const std::string dotted = name_head(catalog.origin(), catalog.aggregation()) + quantity.suffix;
  const std::string name = naming_.metric_name(dotted, type);
  const auto clash_with = [&](const MetricFamily& other) {
    if (other.input == input && other.dotted == dotted) {
      return fmt::format("two aggregations of {} are called {}, and have the same labels", input,
                         name);
    }
    return other.input != input
               ? fmt::format("the inputs {} and {} both need the name {}", other.input, input, name)
               : fmt::format("{} and {} both need the name {}", other.dotted, dotted, name);
  };
  const std::string encoded = naming_.encode_labels(labels, type);
  if (encoded.size() > kLongestLabels) {
    ledger_.refuse(Drop::kTooLong, 1, input);
    return nullptr;
  }
  const Quota& quota = catalog.input().quota;
  for (auto conflict = conflicting_family(name, type); conflict != families_.end();
       conflict = conflicting_family(name, type)) {
    if (quota.is_in_zone() || conflict->second.is_of_host) {
      ledger_.refuse(Drop::kNameTaken, 1, clash_with(conflict->second));
      return nullptr;
    }
    // The host's inputs take a name over from a zone that had it first.
    for (const auto& entry : conflict->second.series) retire(*entry.second);
    families_.erase(conflict);
  }

  auto named = families_.find(name);
  if (named == families_.end()) {
    named =
        families_.emplace(name, MetricFamily{.type = type, .dotted = dotted, .input = input}).first;
    named->second.name = named->first;
  }
  MetricFamily& family = named->second;
  auto entry = family.series.lower_bound(encoded);
  if (entry == family.series.end() || entry->first != encoded) {
    if (!has_room_for_series(quota)) {
      if (family.series.empty()) families_.erase(named);
      return nullptr;
    }
    auto* share = quota.is_in_zone() ? &*shares_.try_emplace(quota.zone()).first : nullptr;
    entry = family.series.emplace_hint(entry, encoded, std::make_shared<StoredSeries>());
    *entry->second = {.family = &family, .labels = entry->first, .share = share};
    ++size_;
    if (share != nullptr) ++share->second;
  }
  family.is_of_host |= !quota.is_in_zone();
  StoredSeries& series = *entry->second;
  const std::uint64_t owner =
      combine_hashes(hash(dotted), hash(input + '/' + catalog.printed_name()));
  if (series.owner != owner && series.aggregation && series.aggregation->has_series) {
    ledger_.refuse(Drop::kNameTaken, 1, clash_with(family));
    return nullptr;
  }
  series.owner = owner;
  if ((family.dotted != dotted || family.input != input) &&
      !std::exchange(family.has_warned, true)) {
    log::warning("{}: {}, so a query mixes their series; rename one of them", ledger_.name(),
                 clash_with(family));
  }
  if (quantity.metadata) family.metadata = quantity.metadata;
  if (type == MetricType::kHistogram) share_bounds(family, series, catalog.origin(), quantity);
  return entry->second;
}

void SeriesIndex::share_bounds(MetricFamily& family, StoredSeries& series, const Origin& origin,
                               const Quantity& quantity) {
  std::string input = fmt::format("{} {} {}", quantity.scale, origin.source, origin.path);
  for (const Tag& tag : origin.tags) input += ' ' + tag.value;
  if (quantity.metadata) input += fmt::format(" {}", fmt::join(quantity.metadata->bounds, ","));
  std::weak_ptr<SharedBounds>& shared = family.bounds[hash(input)];
  std::shared_ptr<SharedBounds> bounds = shared.lock();
  if (!bounds) shared = bounds = std::make_shared<SharedBounds>(quantity);
  if (!series.distribution) series.distribution = std::make_unique<StoredSeries::Distribution>();
  // What was counted on another scale, or into other buckets, cannot be added to.
  if (std::exchange(series.distribution->bounds, bounds) != bounds) {
    series.distribution->histogram.clear();
    series.first_pushed = {};
  }
}

/// The caller must then erase it from its family.
void SeriesIndex::retire(StoredSeries& series) {
  --size_;
  if (series.share != nullptr && --series.share->second == 0) {
    shares_.erase(shares_.find(series.share->first));
  }
  series = {};
}

/// Removes bounds that are out of use, and the family if it is empty. Returns the next family.
SeriesIndex::Families::iterator SeriesIndex::tidy(Families::iterator family) {
  std::erase_if(family->second.bounds, [](const auto& entry) { return entry.second.expired(); });
  return family->second.series.empty() ? families_.erase(family) : std::next(family);
}

}  // namespace fifomux
