#include "aggregate/aggregation.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <string>
#include <utility>

namespace fifomux {
namespace {

constexpr std::size_t kMostMeasures = 256;
constexpr MeasureId kUnnamedValue = 0;

std::string name_of_kind(std::span<const ValueName> row, ValueName::Kind kind) {
  const auto found = std::ranges::find(row, kind, &ValueName::kind);
  return found == row.end() ? "" : std::string(found->text);
}

bool is_absent(std::int64_t value) { return value == Values::kAbsent; }
bool is_absent(const Number& value) { return is_absent(value.int64()) && value.fits_int64(); }

void pass_over_absent(std::span<Place> places, const Values& values) {
  values.visit([=]<typename Value>(std::span<const Value> each) {
    for (std::size_t index = 0; index < places.size(); ++index) {
      if (is_absent(each[index])) [[unlikely]] {
        places[index] = Place::none();
      }
    }
  });
}

std::shared_ptr<Catalog> catalog_of(const AggregateContext& context, const Description& printed) {
  const Naming naming = context.settings.naming(printed.name);
  return std::make_shared<Catalog>(
      context, printed.name, naming,
      KeyShape(context.settings.describe(printed), naming.rewrites, naming.frames));
}

}  // namespace

Aggregation::Aggregation(AggregateContext& context, Description printed, std::list<Ratio>& ratios)
    : context_(context),
      printed_(std::move(printed)),
      by_rules_(context.settings.naming(printed_.name).columns.value_or(Description()).values),
      sums_(context, catalog_of(context, printed_), context.settings.arithmetic(printed_.name).top),
      catalog_(sums_.catalog()),
      differences_(catalog_.table, Differences::Totals::kSupposed) {
  sums_.record_as(printed_.name.empty() && printed_.table ? printed_.table->own_name
                                                          : printed_.name);
  for (Ratio& ratio : ratios) {
    const auto side = ratio.side_of(printed_.name);
    if (side) ratios_.push_back({&ratio, *side});
    if (side == Ratio::Side::kDividend) {
      ratio.sums().catalog().segment_names = catalog_.segment_names;
    }
  }
  const ValueNames& values = printed_.values;
  const bool is_described = printed_.key_names && values.size() == 1 && values[0].text.empty();
  sums_.add_measure(
      make_measure(is_described ? values[0] : ValueName(), Measure::Type::kNumber, {}));
  // A script's word needs no second guess.
  if (printed_.key_names) growth_.stop();
  catalog_.measures[kUnnamedValue].is_operand = !ratios_.empty();
}

/// `row` has the names of all the values that came with this one.
Measure Aggregation::make_measure(const ValueName& name, Measure::Type type,
                                  std::span<const ValueName> row) const {
  using Kind = Statistic::Kind;
  const WindowSettings& settings = context_.settings;
  Naming naming = settings.naming(sums_.name(), name.text);
  const Arithmetic arithmetic = settings.arithmetic(sums_.name(), name.text);
  if (naming.metadata.help.empty()) naming.metadata.help = name.help;
  if (naming.metadata.unit.empty() && arithmetic.scale == 1) naming.metadata.unit = name.unit;
  Measure measure(name, type, arithmetic, naming, sums_.is_ranked());
  measure.tags = catalog_.fixed_tags_with(naming.tags);
  if (type != Measure::Type::kNumber) return measure;

  for (std::size_t index = 0; measure.is_mean && index < measure.quantities.size(); ++index) {
    // Such a mean is worked out from its total and its count. The mean of means would lack their
    // weights, and the difference of two running means is meaningless.
    const Kind kind = measure.quantities[index].statistic.kind;
    if (kind != Kind::kLevel && !measure.cumulative) continue;
    measure.quotients.push_back({.quantity = index,
                                 .dividend = name_of_kind(row, ValueName::Kind::kTotal),
                                 .divisor = name_of_kind(row, ValueName::Kind::kCount),
                                 .scale = kind == Kind::kCount ? 1 : measure.scale,
                                 .truncates = !name.text.empty()});  // as bpftrace's stats() does
  }
  measure.is_operand = name.kind == ValueName::Kind::kCount || name.kind == ValueName::Kind::kTotal;
  for (const RatioRule& ratio : settings.ratios) {
    measure.is_operand |= name.text == ratio.of || name.text == ratio.per;
    if (name.text == ratio.of && !settings.arithmetic(sums_.name(), ratio.name).drop) {
      measure.add_ratio(ratio, ratio.name, settings.naming(sums_.name(), ratio.name));
    }
  }
  return measure;
}

std::optional<MeasureId> Aggregation::known_measure(const ValueName& name,
                                                    Measure::Type type) const {
  const auto& measures = catalog_.measures;
  const auto found = std::ranges::find_if(measures, [&](const Measure& each) {
    return each.type == type && each.name == name.text && each.is_level == name.is_level() &&
           each.is_mean == (name.kind == ValueName::Kind::kMean) && each.total == name.total;
  });
  if (found == measures.end()) return std::nullopt;
  return static_cast<MeasureId>(found - measures.begin());
}

MeasureId Aggregation::add_measure(const Source& source) {
  return sums_.add_measure(
      make_measure(source.name, source.type, {source.row.data(), source.row.size()}));
}

/// Nothing if its values are not needed, or there is no room for another measure.
std::optional<MeasureId> Aggregation::find_measure(const ValueName& name, Measure::Type type,
                                                   std::span<const ValueName> row) {
  const auto& measures = catalog_.measures;
  const auto known = known_measure(name, type);
  if (!known && measures.size() == kMostMeasures) {
    context_.warn(Warning::kOverAggregations, 1);
    return std::nullopt;
  }
  if (!known) {
    sources_.push_back({name, type});
    if (name.kind == ValueName::Kind::kMean) sources_.back().row.assign(row.begin(), row.end());
  }
  const MeasureId id = known ? *known : add_measure(sources_.back());
  return measures[id].is_needed() ? std::optional(id) : std::nullopt;
}

bool Aggregation::open_block() {
  if (!sums_.open_block()) return false;
  context_.keys_lost |= differences_.has_lost_key();
  differences_.begin_block();
  for (const auto& [ratio, side] : ratios_) ratio->open_block(side);
  return true;
}

bool Aggregation::can_keep_total(Place place) {
  // If it was memory that was short, the row has been counted as lost already.
  if (place.key == kNoSeries && !context_.is_short_of_memory()) {
    context_.warn(Warning::kOverKeys, 1);
  }
  return place.key != kNoSeries;
}

void Aggregation::count(std::span<const Place> places, const Values& values,
                        std::span<const ValueName> row) {
  sums_.add(places, values, row);
  if (!context_.settings.whole_stacks && ratios_.empty()) return;
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (places[index].series == kNoSeries) continue;
    if (context_.settings.whole_stacks) count_stack(places[index], values[index]);
    count_in_ratios(places[index], values[index]);
  }
}

void Aggregation::count(Place place, const Histogram& histogram) {
  sums_.add(place, histogram);
  if (context_.settings.whole_stacks) count_stack(place, Number(histogram.count()));
}

/// Gives the values that are running totals to `differences_`, and empties their places.
void Aggregation::keep_running_totals(std::span<Place> places, const Values& values,
                                      std::span<const std::optional<MeasureId>> measures) {
  boost::container::small_vector<const Measure*, 4> totals;
  for (const auto& id : measures) {
    totals.push_back(id && catalog_.measures[*id].cumulative ? &catalog_.measures[*id] : nullptr);
  }
  values.visit([&, columns = std::span(totals.data(), totals.size())](auto each) {
    for (std::size_t index = 0; index < places.size();) {
      for (const Measure* measure : columns) {
        const std::size_t at = index++;
        if (measure == nullptr || places[at].series == kNoSeries) continue;
        const Place place = std::exchange(places[at], Place::none());
        if (!can_keep_total(place)) continue;
        differences_.number_of(place.key) += measure->is_mean ? Number() : Number(each[at]);
      }
    }
  });
}

/// The result is those of `printed`, or else is made in `room`.
const ValueNames& Aggregation::values_of(const Description& printed, ValueNames& room) const {
  if (by_rules_.empty()) return printed.values;
  Description described{.values = printed.values};
  described.override_with({.values = by_rules_});
  return room = std::move(described.values);
}

void Aggregation::add(const Description& printed, const RowBatch& rows) {
  ValueNames room;
  const std::span names(values_of(printed, room).data(), rows.width);
  // If the quota may run out, add row by row. Its own series and those of its ratios then get room
  // in the order of the text, wherever the batch happens to end.
  const std::size_t most_new = rows.size() * (rows.width + ratios_.size());
  if (ratios_.empty() || context_.quota().allows({most_new, most_new})) {
    return add_batch(names, rows);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) add_batch(names, rows.slice(row, 1));
}

void Aggregation::add_batch(std::span<const ValueName> names, const RowBatch& rows) {
  boost::container::small_vector<std::optional<MeasureId>, 4> measures;
  for (const ValueName& name : names) {
    measures.push_back(find_measure(name, Measure::type_of(name), names));
  }
  if (growth_.is_watching() && measures.size() == 1 && measures[0] == kUnnamedValue &&
      !catalog_.measures[kUnnamedValue].cumulative) {
    growth_.see(rows.keys, rows.values);
  }

  if (!events_ || events_->is_watching()) consider_events(rows, {measures.data(), measures.size()});

  boost::container::small_vector<Place, RowBatch::kUsualLimit> storage(
      rows.size() * measures.size(), boost::container::default_init);
  const std::span places(storage.data(), storage.size());
  sums_.place(rows.keys, {measures.data(), measures.size()}, places.data());
  pass_over_absent(places, rows.values);
  if (has_running_totals()) {
    keep_running_totals(places, rows.values, {measures.data(), measures.size()});
  }
  count(places, rows.values, names);
}

void Aggregation::add(const Description& printed, const HashedKey& key,
                      const Histogram& histogram) {
  ValueNames room;
  const Place place =
      sums_.place(key, find_measure(values_of(printed, room)[0], Measure::Type::kHistogram, {}));
  if (place.series == kNoSeries) return;
  const Measure& measure = catalog_.measure_of(place.series);
  if (!measure.cumulative) {
    if (growth_.is_watching()) growth_.see(key.hash, Number(histogram.count()));
    count(place, histogram);
  } else if (can_keep_total(place)) {
    Histogram& total = differences_.histogram_of(place.key);
    total.buckets().size() > context_.settings.max_buckets ? context_.warn(Warning::kOverBuckets, 1)
                                                           : total.add(histogram);
  }
}

void Aggregation::count_stack(Place place, const Number& value) {
  // A flame graph has one width for each stack: the first of the row's values.
  const MeasureId measure = catalog_.table[place.series].measure;
  if (place.key == place.series || stack_measure_.value_or(measure) != measure ||
      !catalog_.measures[measure].is_sent) {
    return;
  }
  const bool is_stack = place.key == kNoSeries
                            ? stack_measure_.has_value()
                            : !catalog_.table.key(place.key).folded_stack().empty();
  if (!is_stack) return;
  stack_measure_ = measure;
  sums_.add_to_stack(place.key, measure, value);
}

void Aggregation::count_in_ratios(Place place, const Number& value) {
  const SeriesId id = place.key == kNoSeries ? place.series : place.key;
  const Series& series = catalog_.table[id];
  if (series.measure != kUnnamedValue || series.is_synthetic()) return;
  const KeyShape& shape = catalog_.shape();
  const auto framed = shape.with_frames(catalog_.table.key(id));
  const Key key = framed ? framed->key() : catalog_.table.key(id).without_detail();
  for (const auto& [ratio, side] : ratios_) {
    if (!shape.changes_keys()) {
      ratio->add(side, key, value);
    } else if (!catalog_.table[place.series].is_synthetic() &&
               shape.tags() == ratio->sums().catalog().shape().tags()) {
      // The name of its series is the rewritten key, which spares rewriting it for every row.
      ratio->add(side, catalog_.table.key(place.series).without_detail(), value);
    } else {
      ratio->add(side, shape.apply(key).key(), value);
    }
  }
}

void Aggregation::consider_events(const RowBatch& rows,
                                  std::span<const std::optional<MeasureId>> measures) {
  const auto is_max_or_percentile = [&](const std::optional<MeasureId>& id) {
    return id &&
           std::ranges::any_of(catalog_.measures[*id].quantities, [](const Quantity& quantity) {
             return !quantity.of_histogram &&
                    (quantity.statistic.kind == Statistic::Kind::kMax ||
                     quantity.statistic.kind == Statistic::Kind::kPercentile);
           });
  };
  if (!events_ && !printed_.labels && !printed_.key_names &&
      std::ranges::any_of(measures, is_max_or_percentile)) {
    events_ = std::make_unique<EventsHint>();
  }
  if (events_ && events_->see(rows.keys)) context_.warn(Warning::kLooksLikeEvents, 1);
}

void Aggregation::consider_growth() {
  const auto is_of_counts = [](const Quantity& each) {
    return each.of_histogram || each.adds_up();
  };
  if (growth_.end_block() &&
      std::ranges::any_of(catalog_.measures.back().quantities, is_of_counts)) {
    context_.warn(Warning::kLooksCumulative, 1);
  }
}

void Aggregation::count_growth() {
  boost::container::static_vector<Place, RowBatch::kUsualLimit> places;
  ValueList growths;
  const auto count_batch = [&] {
    if (!places.empty()) count({places.data(), places.size()}, growths.view());
    places.clear();
    growths.clear();
  };
  const bool follows_whole_block = differences_.blocks() > (context_.first_block_whole ? 1 : 2);
  const std::size_t falls = differences_.take(
      follows_whole_block && !context_.keys_lost,
      [this](SeriesId key) { return catalog_.measure_of(key).is_histogram(); },
      [&]<typename Amount>(SeriesId key, const Amount& growth) {
        const Place place{key, catalog_.table[key].target};
        if constexpr (std::is_same_v<Amount, Histogram>) {
          count_batch();
          count(place, growth);
        } else {
          places.push_back(place);
          growths.add(growth);
          if (places.size() == places.capacity()) count_batch();
        }
      });
  count_batch();
  if (falls > 0) context_.warn(Warning::kFall, falls);
}

void Aggregation::pause_block() {
  if (!sums_.is_reading()) return;
  if (differences_.has_pending()) count_growth();
  if (sums_.block() == Accumulator::Block::kOpen) consider_growth();
  sums_.pause_block();
}

void Aggregation::end_block() {
  pause_block();
  sums_.end_block();
  if (events_) events_->end_block();
}

bool Aggregation::has_series_of(const Description& printed, const RowBatch& rows) const {
  ValueNames room;
  return std::ranges::any_of(values_of(printed, room), [&](const ValueName& name) {
    const auto measure = known_measure(name, Measure::type_of(name));
    return measure && std::ranges::any_of(rows.keys, [&](const HashedKey& key) {
             return sums_.has_series(key.key, *measure);
           });
  });
}

bool Aggregation::has_series_of(const Description& printed, const HashedKey& key,
                                const Histogram& /*histogram*/) const {
  ValueNames room;
  const auto measure = known_measure(values_of(printed, room)[0], Measure::Type::kHistogram);
  return measure && sums_.has_series(key.key, *measure);
}

bool Aggregation::has_running_totals() const {
  return std::ranges::any_of(catalog_.measures, &Measure::cumulative);
}

void Aggregation::persist(Archive& archive) {
  archive(sources_, sums_, differences_, stack_measure_);
  if (!archive.is_loading()) return;
  for (const Source& source : sources_) add_measure(source);
}

}  // namespace fifomux
