#include "aggregate/series_set.hpp"

#include <algorithm>
#include <utility>

#include "metric/key.hpp"
#include "metric/name.hpp"

namespace fifomux {
namespace {

using Role = Series::Role;

// A series is forgotten after being absent from this many windows,
constexpr std::uint32_t kWindowsRemembered = 8;
// or from two, once a table of at least this size has doubled.
constexpr std::size_t kWorthTidying = 1024;
constexpr std::size_t kBytesPerKeyUnit = 256;

Quota::Cost cost_of(std::string_view key, Role role) {
  if (role == Role::kRemainder) return {};
  const std::size_t length = key.size() / kBytesPerKeyUnit;
  return role == Role::kSeries ? Quota::Cost{1, length} : Quota::Cost{0, length + 1};
}

std::size_t count_keys(std::string_view name) {
  return name.empty() ? 0 : 1 + static_cast<std::size_t>(std::ranges::count(name, '\n'));
}

}  // namespace

bool SeriesSet::is_tag(std::size_t position) const {
  const std::vector<std::string>& tags = context_.settings.key_tags;
  return position < tags.size() && !tags[position].empty();
}

bool SeriesSet::has_room(Quota::Cost cost) const {
  return context_.quota.allows(cost) && (!context_.zone_quota || context_.zone_quota->allows(cost));
}

std::string SeriesSet::legal_name(std::string_view key) const {
  std::string name;
  key = without_detail(key);
  for (std::size_t position = 0; !key.empty(); ++position) {
    if (position > 0) name += '\n';
    const std::size_t start = name.size();
    if (is_tag(position)) {
      name += take_until(key, '\n');
    } else {
      append_segment(name, take_until(key, '\n'));
    }
    if (std::string_view(name).substr(start) == kRemainderKey) name.insert(start, "_");
  }
  return name;
}

void SeriesSet::split_name(Series& series, std::string_view name) {
  const std::size_t count = count_keys(name);
  ragged_ |= key_count_ != SIZE_MAX && key_count_ != count;
  key_count_ = count;
  series.plain_name = series.role == Role::kSeries && (count == 0 || (count == 1 && !is_tag(0)));
  if (series.plain_name) return;
  Series::Extra& extra = series.extra();
  for (std::size_t position = 0; position < count; ++position) {
    std::string& part = is_tag(position) ? extra.tags : extra.path;
    if (!part.empty()) part += is_tag(position) ? '\n' : '.';
    part += take_until(name, '\n');
  }
}

SeriesId SeriesSet::insert(std::string_view key, MeasureId measure, Role role) {
  const SeriesId id = table_.insert(key, measure);
  table_[id].role = role;
  context_.charge(cost_of(key, role));
  return id;
}

SeriesId SeriesSet::remainder(std::string_view key, MeasureId measure) {
  // No tracer's key starts with a single newline.
  constexpr std::size_t kMostKeys = 32;
  std::string name;
  for (std::size_t i = std::min(count_keys(without_detail(key)), kMostKeys); i > 0; --i) {
    name.append("\n").append(kRemainderKey);
  }
  SeriesId id = table_.find(name, measure);
  if (id == kNoSeries) {
    id = insert(name, measure, Role::kRemainder);
    split_name(table_[id], std::string_view(name).substr(1));
  }
  return id;
}

/// Returns none if the name is new and there is no room for it.
SeriesId SeriesSet::series_named(std::string_view name, MeasureId measure) {
  SeriesId id = table_.find(name, measure);
  if (id != kNoSeries && table_[id].role == Role::kSeries) return id;
  const Quota::Cost cost = cost_of(name, Role::kSeries);
  // A row with no key has no key to replace by _other.
  if (name.empty() ? context_.zone_quota && !context_.zone_quota->allows(cost) : !has_room(cost)) {
    crowded_ = true;
    return kNoSeries;
  }
  if (id == kNoSeries) {
    id = insert(name, measure, Role::kSeries);
  } else {
    context_.refund(cost_of(name, Role::kCapped));
    context_.charge(cost);
    table_[id].role = Role::kSeries;
    table_[id].target = id;
  }
  split_name(table_[id], name);
  return id;
}

SeriesSet::Place SeriesSet::place(std::string_view key, MeasureId measure, std::uint32_t window) {
  Place place{table_.find(key, measure)};
  if (place.key != kNoSeries) place.series = table_[place.key].target;
  // A key stays in _other for the rest of a window, even if room comes free.
  const bool capped = place.key != kNoSeries && table_[place.key].role == Role::kCapped;
  if (place.key == kNoSeries || (capped && table_[place.key].last_window != window)) {
    const bool is_legal = !key.starts_with('_') && key.size() <= kMaxSegment &&
                          std::ranges::all_of(key, is_segment_char);
    const std::string changed = is_legal ? std::string() : legal_name(key);
    const std::string_view name = is_legal ? key : changed;
    place.series = series_named(name, measure);
    if (place.series == kNoSeries && (name.empty() || context_.quota.allows({1, 0})) &&
        context_.zone_quota) {
      context_.keys_lost = true;
      context_.receiver.note(Note::kOverZoneSeries, 1);
      return {};
    }
    const Role role = place.series == kNoSeries ? Role::kCapped : Role::kAlias;
    if (role == Role::kCapped) place.series = remainder(name, measure);
    if (role == Role::kAlias && name == key) place.key = place.series;
    if (place.key == kNoSeries && has_room(cost_of(key, role))) {
      place.key = insert(key, measure, role);
    }
    if (place.key == kNoSeries) {
      crowded_ = context_.keys_lost = true;
    } else if (place.key != place.series) {
      table_[place.key].role = role;
      table_[place.key].target = place.series;
    }
  }
  if (place.key != kNoSeries) table_[place.key].last_window = window;
  table_[place.series].last_window = window;
  if (table_[place.series].role == Role::kRemainder) {
    crowded_ = context_.keys_lost = true;
    context_.receiver.note(Note::kOverMaxSeries, 1);
  }
  return place;
}

void SeriesSet::forget_before(std::uint32_t window) {
  const std::span<Series> all = table_.all();
  size_when_tidied_ = all.size();
  const auto is_stale = [&](const Series& series) { return series.last_window < window; };
  if (std::ranges::none_of(all, is_stale)) return;
  std::vector<bool> kept;
  for (const Series& series : all) {
    kept.push_back(!is_stale(series) && !is_stale(all[series.target]));
    if (!kept.back()) context_.refund(cost_of(series.key(), series.role));
  }
  table_.keep_only(kept);
  size_when_tidied_ = table_.all().size();
}

void SeriesSet::tidy(std::uint32_t window) {
  if (std::exchange(crowded_, false)) {
    forget_before(window);
  } else if (table_.all().size() > std::max(size_when_tidied_ * 2, kWorthTidying)) {
    forget_before(window - 1);
  } else if (window % kWindowsRemembered == 0) {
    forget_before(window - kWindowsRemembered + 1);
  }
}

}  // namespace fifomux
