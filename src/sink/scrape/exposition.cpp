#include "sink/scrape/exposition.hpp"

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
// Of one series. A key may have any number of parts, and every line of a histogram repeats them.
constexpr std::size_t kLongestLabels = 24 * kLongestLabel;
// The blocks of one tick are read within this time, and their windows have all come within that.
constexpr std::chrono::milliseconds kSameRound{5};
constexpr std::chrono::milliseconds kLongestRound{500};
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

/// The family that keeps one of this type from having this name. A histogram's lines have names of
/// their own, which no other family may take.
Exposition::Families::iterator Exposition::rival_of(const std::string& name, Type type) {
  if (const auto same = families_.find(name); same != families_.end()) {
    return same->second.type == type ? families_.end() : same;
  }
  for (const std::string_view ending : kHistogramEndings) {
    const auto line = families_.find(name + std::string(ending));
    if (type == Type::kHistogram && line != families_.end()) return line;
    if (!name.ends_with(ending)) continue;
    const auto stem = families_.find(name.substr(0, name.size() - ending.size()));
    if (stem != families_.end() && stem->second.type == Type::kHistogram) return stem;
  }
  return families_.end();
}

/// Counts the point as dropped if it has not.
bool Exposition::has_room_for_series(const Quota& quota) {
  const std::size_t free = max_series_ - std::min(series_, max_series_);
  const auto share = shares_.find(quota.zone());
  // A zone may have no more than it leaves to the others, and the last tenth is the host's.
  const std::size_t kept_free =
      quota.is_in_zone() ? max_series_ / 10 + (share != shares_.end() ? share->second : 0) : 0;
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

/// Counts the point as dropped if it finds none.
std::shared_ptr<Exposition::Sample> Exposition::find_sample(const SeriesCatalog& catalog,
                                                            const std::string& labels,
                                                            const Quantity& quantity, Type type) {
  const std::string& input = catalog.origin().path;
  const std::string dotted = name_head(catalog.origin(), catalog.aggregation()) + quantity.suffix;
  std::string name = prometheus_name(dotted);
  if (type == Type::kCounter && !name.ends_with("_total")) name += "_total";
  const auto clash_with = [&](const Family& other) {
    return other.input != input
               ? fmt::format("the inputs {} and {} both need the name {}", other.input, input, name)
               : fmt::format("{} and {} both need the name {}", other.help, dotted, name);
  };
  if (labels.size() > kLongestLabels) {
    ledger_.refuse(Drop::kTooLong, 1, input);
    return nullptr;
  }
  const Quota& quota = catalog.input().quota;
  for (auto rival = rival_of(name, type); rival != families_.end(); rival = rival_of(name, type)) {
    if (quota.is_in_zone() || rival->second.is_of_host) {
      ledger_.refuse(Drop::kNameTaken, 1, clash_with(rival->second));
      return nullptr;
    }
    // No zone keeps a name from the host by taking it first.
    for (const auto& entry : rival->second.samples) retire(*entry.second);
    families_.erase(rival);
  }

  Family& family = families_.try_emplace(name, Family{type, dotted, input}).first->second;
  const std::uint64_t owner = combine_hashes(hash(dotted), hash(input + '/'));
  auto entry = family.samples.lower_bound(labels);
  if (entry == family.samples.end() || entry->first != labels) {
    if (!has_room_for_series(quota)) {
      if (family.samples.empty()) families_.erase(name);
      return nullptr;
    }
    auto* share = quota.is_in_zone() ? &*shares_.try_emplace(quota.zone()).first : nullptr;
    entry = family.samples.emplace_hint(entry, labels, std::make_shared<Sample>());
    ++series_;
    entry->second->share = share;
    if (share != nullptr) ++share->second;
    entry->second->shows_zero = start_ == Start::kZero && has_been_scraped_ && type != Type::kGauge;
  }
  family.is_of_host |= !quota.is_in_zone();
  Sample& sample = *entry->second;
  if (sample.owner != owner && sample.sender && sample.sender->has_series) {
    ledger_.refuse(Drop::kNameTaken, 1, clash_with(family));
    return nullptr;
  }
  sample.owner = owner;
  if ((family.help != dotted || family.input != input) && !std::exchange(family.has_warned, true)) {
    log::warning("{}: {}, so a query mixes their series; rename one of them", ledger_.name(),
                 clash_with(family));
  }
  if (type == Type::kHistogram) share_bounds(family, sample, catalog.origin(), quantity);
  return entry->second;
}

void Exposition::share_bounds(Family& family, Sample& sample, const Origin& origin,
                              const Quantity& quantity) {
  if (std::exchange(sample.scale, quantity.scale) != quantity.scale) sample.histogram.clear();
  std::string input = fmt::format("{} {} {}", quantity.scale, origin.source, origin.path);
  for (const Tag& tag : origin.tags) input += ' ' + tag.value;
  std::weak_ptr<SharedBounds>& shared = family.bounds[hash(input)];
  sample.bounds = shared.lock();
  if (!sample.bounds) {
    shared = sample.bounds = std::make_shared<SharedBounds>(quantity.bound_unit != 1);
  }
}

/// Returns false if the point had to be dropped.
bool Exposition::update(Sample& sample, const Point& point, Type type) {
  using Kind = Statistic::Kind;
  const Kind kind = point.quantity->statistic.kind;
  // Two keys of one window can have the same labels once those are legal.
  const bool is_twin = std::exchange(sample.window, window_) == window_ && type == Type::kGauge;
  if (is_twin && kind != Kind::kRate) {
    ledger_.refuse(Drop::kTwin, 1);
    return false;
  }
  if (type != Type::kHistogram) {
    kind == Kind::kSum || is_twin ? sample.value += point.value : sample.value = point.value;
  } else if (sample.bounds->learn(*point.histogram)) {
    sample.histogram.add(*point.histogram);
    if (const Number* sum = point.histogram->sum()) {
      const Number* earlier = sample.histogram.sum();
      sample.histogram.set_sum(earlier == nullptr ? *sum : Number(*earlier) += *sum);
    }
  } else {
    ledger_.refuse(Drop::kTooManySeries, 1);
    return false;
  }
  if (!is_twin) {
    ledger_.produce(1);
    ledger_.send(1);
  }
  return true;
}

void Exposition::add(const ClosedWindow& window, std::span<const Point> points, Instant now) {
  const Catalog catalog = window.catalog();
  const ClosedWindow::Freshness freshness = window.freshness();
  Targets& known = targets_[catalog];
  sender_ = known.sender;
  if (std::chrono::abs(freshness.arrived - sender_->arrived) >= kSameRound) {
    sender_->arrived = freshness.arrived;
    ++sender_->round;
  }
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
    if (catalog->input().quota.memory().pressure() == Pressure::kOver) {
      ledger_.refuse(Drop::kNoMemory, 1);
      continue;
    }
    if (point.series >= known.by_id.size()) known.by_id.resize(point.series + 1);
    std::vector<Target>& targets = known.by_id[point.series];
    auto target = std::ranges::find(targets, point.quantity, &Target::quantity);
    if (target == targets.end() || target->sample->expired) {
      if (std::exchange(labelled, point.series) != point.series) {
        labels = labels_of(*catalog, point.series);
      }
      std::shared_ptr<Sample> found = find_sample(*catalog, labels, *point.quantity, *type);
      if (!found) continue;
      if (targets.empty()) ++known.series;
      if (target == targets.end()) target = targets.insert(target, {point.quantity});
      target->sample = std::move(found);
    }
    Sample& sample = *target->sample;
    if (sample.sender != sender_) sample.sender = sender_;
    if (!update(sample, point, *type)) continue;
    sample.round = sender_->round;
    sample.updated = now;
    sample.lasts = freshness.lasts;
  }
  if (known.series == 0) targets_.erase(catalog);
}

void Exposition::end_window(Instant now) {
  ++window_;
  const std::shared_ptr<Sender> sender = std::move(sender_);
  if (sender && std::exchange(sender->ended_round, sender->round) != sender->round) {
    sender->ended = now;
  }
}

void Exposition::forget(const Catalog& catalog, std::span<const SeriesId> series) {
  const auto found = targets_.find(catalog);
  if (found == targets_.end()) return;
  Targets& known = found->second;
  for (const SeriesId id : series) {
    if (id < known.by_id.size() && !std::exchange(known.by_id[id], {}).empty()) --known.series;
  }
  if (known.series > 0) return;
  known.sender->has_series = false;
  targets_.erase(found);
}

/// Whether a gauge's key has stopped appearing, or its whole aggregation has.
bool Exposition::Sample::is_stale(Instant now) const {
  if (!sender) return true;  // there was no memory for its first point
  const bool is_missing = round + 1 < sender->ended_round ||
                          (round < sender->ended_round && now - sender->ended >= kLongestRound);
  return is_missing || std::chrono::floor<Duration>(now - updated) > lasts;
}

/// Its family must then let go of it.
void Exposition::retire(Sample& sample) {
  --series_;
  if (sample.share != nullptr) --sample.share->second;
  sample = {.expired = true};
}

void Exposition::expire(Instant before, Instant now) {
  for (auto& [name, family] : families_) {
    std::erase_if(family.samples, [&, type = family.type](const auto& entry) {
      Sample& sample = *entry.second;
      if (sample.updated < before || (type == Type::kGauge && sample.is_stale(now))) {
        retire(sample);
      }
      return sample.expired;
    });
    std::erase_if(family.bounds, [](const auto& entry) { return entry.second.expired(); });
  }
  std::erase_if(families_, [](const auto& entry) { return entry.second.samples.empty(); });
  std::erase_if(shares_, [](const auto& entry) { return entry.second == 0; });
}

void Exposition::read_histogram(const std::string& name, const std::string& labels,
                                const Sample& sample, Progress& progress) {
  const Histogram none;
  const Histogram& histogram = sample.shows_zero ? none : sample.histogram;
  const auto text_of = [&](std::int64_t bound) { return Number(bound).times(sample.scale).text(); };
  const std::span<const std::int64_t> bounds = sample.bounds->bounds();
  progress.bucket_start = fmt::format("{}_bucket{{{},le=\"", name, labels);
  auto bucket = histogram.buckets().begin();
  Int128 total = 0;
  std::string next = bounds.empty() ? "" : text_of(bounds.front());
  for (std::size_t index = 0; index < bounds.size(); ++index) {
    for (; bucket != histogram.buckets().end() && bucket->high <= bounds[index]; ++bucket) {
      total += bucket->count;
    }
    const bool is_last = index + 1 == bounds.size();
    const std::string le = std::exchange(next, is_last ? "" : text_of(bounds[index + 1]));
    // Prometheus reads bounds as doubles, in which two huge ones can be the same.
    if (le == next || (!is_last && static_cast<double>(bounds[index]) ==
                                       static_cast<double>(bounds[index + 1]))) {
      continue;
    }
    progress.bucket_ends.push_back(fmt::format("{}\"}} {}\n", le, total));
  }
  progress.bucket_ends.push_back(fmt::format("+Inf\"}} {}\n", histogram.count()));
  progress.ending = fmt::format("{}_count{{{}}} {}\n", name, labels, histogram.count());
  if (const Number* sum = sample.histogram.sum()) {
    fmt::format_to(std::back_inserter(progress.ending), "{}_sum{{{}}} {}\n", name, labels,
                   sample.shows_zero ? "0" : sum->text());
  }
}

/// Returns whether that was enough.
bool Exposition::write_buckets(Progress& progress, std::size_t enough, std::string& out) {
  for (; !progress.bucket_ends.empty(); progress.bucket_ends.pop_front()) {
    if (out.size() >= enough) return true;
    out.append(progress.bucket_start).append(progress.bucket_ends.front());
  }
  out += std::exchange(progress.ending, {});
  return out.size() >= enough;
}

bool Exposition::write(Progress& progress, std::size_t enough, Instant now, std::string& out) {
  constexpr std::array<std::string_view, 3> kTypeNames{"counter", "gauge", "histogram"};
  has_been_scraped_ |= progress.is_stored;
  if (write_buckets(progress, enough, out)) return true;
  for (auto entry = families_.lower_bound(progress.family); entry != families_.end(); ++entry) {
    const auto& [name, family] = *entry;
    if (name != progress.family) progress = {progress.is_stored, name, std::nullopt};
    bool has_heading = progress.labels.has_value();
    for (auto next = has_heading ? family.samples.upper_bound(*progress.labels)
                                 : family.samples.begin();
         next != family.samples.end(); ++next) {
      const auto& [labels, sample] = *next;
      if (family.type == Type::kGauge && sample->is_stale(now)) continue;
      if (!std::exchange(has_heading, true)) {
        fmt::format_to(std::back_inserter(out), "# HELP {0} {1}, from fifomux.\n# TYPE {0} {2}\n",
                       name, family.help, kTypeNames[static_cast<std::size_t>(family.type)]);
      }
      if (family.type == Type::kHistogram) {
        read_histogram(name, labels, *sample, progress);
      } else {
        fmt::format_to(std::back_inserter(out), "{}{{{}}} {}\n", name, labels,
                       sample->shows_zero ? "0" : sample->value.text());
      }
      if (progress.is_stored) sample->shows_zero = false;
      if (write_buckets(progress, enough, out)) {
        progress.labels = labels;
        return true;
      }
    }
  }
  return false;
}

}  // namespace fifomux
