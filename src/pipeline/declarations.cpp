#include "pipeline/declarations.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <vector>

namespace fifomux {
namespace {

using DeclaredKind = mark::Aggregation::Kind;

ValueName::Kind kind_of_value(DeclaredKind kind) {
  switch (kind) {
    case DeclaredKind::kMean: return ValueName::Kind::kAverage;
    case DeclaredKind::kMin: return ValueName::Kind::kMinimum;
    case DeclaredKind::kMax: return ValueName::Kind::kMaximum;
    case DeclaredKind::kLevel: return ValueName::Kind::kLevel;
    case DeclaredKind::kSum: break;
  }
  return ValueName::Kind::kAmount;
}

/// Whether these are the count, the mean and the total of bpftrace's stats().
bool are_stats(const ValueNames& names) {
  return names.size() == 3 && names[1].kind == ValueName::Kind::kMean;
}

/// Makes rows of the growth of their values, and passes them on in batches.
class GrowthRows {
 public:
  GrowthRows(const Description& description, BlockReceiver& next)
      : description_(description), next_(next), row_(description.values.size()) {}

  /// The values of one key come in turn.
  void add(Key key, std::size_t column, const Number& growth) {
    if (column >= row_.size()) return;
    row_[column] = growth;
    has_grown_ = (column > 0 && has_grown_) || growth != Number();
    // Running totals list every key that the tracer has ever had, so leave out those that are idle.
    if (column + 1 < row_.size() || (!has_grown_ && !key.empty())) return;
    if (are_stats(description_.values)) {
      const Int128 count = row_[0].integer();
      row_[1] = Number(count > 0 ? row_[2].integer() / count : Values::kAbsent);
    }
    keys_.emplace_back(key);
    for (const Number& each : row_) values_.add(each);
    if (keys_.size() == keys_.capacity()) send();
  }

  void send() {
    if (keys_.empty()) return;
    next_.add(description_, {{keys_.data(), keys_.size()}, row_.size(), values_.view()});
    keys_.clear();
    values_.clear();
  }

 private:
  const Description& description_;
  BlockReceiver& next_;
  boost::container::small_vector<Number, 4> row_;
  bool has_grown_ = false;
  boost::container::static_vector<HashedKey, RowBatch::kUsualLimit> keys_;
  ValueList values_;
};

}  // namespace

void Declarations::begin_aggregation(mark::Aggregation aggregation) {
  end_aggregation();
  if (use_ == Use::kNothing) use_ = Use::kPoints;
  if (!known_.contains(aggregation.name) && known_.size() >= settings_.max_aggregations) {
    use_ = Use::kNothing;
    return warnings_.warn(Warning::kOverAggregations, 1);
  }
  const auto [entry, is_new] = known_.try_emplace(aggregation.name);
  Known& known = entry->second;
  if (is_new) known.has_all_keys = starts_at_zero_;
  known.description.name = aggregation.name;
  // Under a rule that says `cumulative`, the aggregator takes the differences instead.
  known.is_running = aggregation.is_running && !settings_.arithmetic(aggregation.name).cumulative;
  known.differences.begin_block();
  open_ = std::move(aggregation);
}

void Declarations::end_aggregation() {
  if (!open_) return;
  Known& known = known_.at(open_->name);
  send_growth(known);
  known.has_all_keys |= std::exchange(known.is_whole, true);
  // A tick in which nothing happened is a block too, or windows and rates would stretch over it.
  if (use_ == Use::kPoints) next_.add({open_->name}, RowBatch());
  next_.end_blocks();
  open_.reset();
}

void Declarations::send_growth(Known& known) {
  const Description& description = known.description;
  GrowthRows rows(description, next_);
  const std::size_t falls = known.differences.take(
      known.has_all_keys, [&](SeriesId id) { return known.keys[id].measure == kHistogram; },
      [&]<typename Amount>(SeriesId id, const Amount& growth) {
        if (use_ != Use::kPoints) return;
        if constexpr (std::is_same_v<Amount, Number>) {
          rows.add(known.keys.key(id), known.keys[id].measure, growth);
        } else if (description.values.size() == 1 &&
                   (growth.count() != 0 || known.keys[id].key_size == 0)) {
          rows.send();
          next_.add(description, HashedKey(known.keys.key(id)), growth);
        }
      });
  rows.send();
  if (falls > 0) warnings_.warn(Warning::kFall, falls);
}

void Declarations::lose_place() {
  if (known_.empty()) return;
  miss_rows();
  end_aggregation();
  use_ = Use::kNothing;
}

void Declarations::forget_totals(bool at_zero) {
  if (use_ != Use::kBaseline) use_ = open_ ? Use::kNothing : Use::kPoints;
  known_.clear();
  open_.reset();
  keys_ = 0;
  starts_at_zero_ = at_zero;
}

void Declarations::miss_rows() {
  if (open_) known_.at(open_->name).is_whole = false;
  next_.miss_rows();
}

/// The aggregation that these rows are declared to be of. If none, sets whether they may pass.
Declarations::Known* Declarations::known_of(const Description& printed, std::size_t rows,
                                            bool& passes) {
  const bool names_itself = !printed.table;
  // The script's own lines can come between a mark and a map, but not amid a printa().
  if (open_ && (!open_->names_itself || (names_itself && printed.name == open_->name))) {
    Known& known = known_.at(open_->name);
    describe(known, printed);
    return &known;
  }
  passes = use_ == Use::kPoints && !(names_itself && known_.contains(printed.name));
  if (!passes && use_ != Use::kBaseline) warnings_.warn(Warning::kUndeclared, rows);
  return nullptr;
}

/// The mark gives the kind of each value of which nothing else is known.
void Declarations::describe(Known& known, const Description& printed) const {
  const DeclaredKind kind = open_ ? open_->kind : DeclaredKind::kSum;
  ValueNames& values = known.description.values = printed.values;
  if (!are_stats(values)) {
    for (ValueName& value : values) {
      if (value.kind == ValueName::Kind::kAmount) value.kind = kind_of_value(kind);
    }
  } else if (kind == DeclaredKind::kMean) {
    // The script wanted the mean alone. The others are there to weight it.
    values[1].text.clear();
    values[0].is_sent = values[2].is_sent = false;
  }
}

/// None if it is new, and there is no room for it.
SeriesId Declarations::find_key(Known& known, const HashedKey& key, MeasureId measure) {
  if (const SeriesId id = known.keys.find(key, measure); id != kNoSeries) return id;
  const bool is_first_value = measure == 0 || measure == kHistogram;
  if (is_first_value && keys_ >= settings_.max_keys) {
    // A key that is refused now may find room later, and must then not be taken for new.
    known.has_all_keys = known.is_whole = false;
    warnings_.warn(Warning::kOverKeys, 1);
    return kNoSeries;
  }
  keys_ += is_first_value ? 1 : 0;
  return known.keys.insert(key, measure, Series::Role::kSeries);
}

void Declarations::add(const Description& printed, const RowBatch& rows) {
  for (std::size_t at = 0; at < rows.size() * rows.width && !has_sign_of_events_; ++at) {
    has_sign_of_events_ = !rows.keys[at / rows.width].key.empty() || rows.values[at] != Number();
  }
  // A newline in a map's key leaves the end of its entry to look like a row.
  const auto is_end_of_entry = [](const HashedKey& each) {
    return each.key.without_detail().bytes().ends_with("]:");
  };
  if (open_ && open_->names_itself && printed.table &&
      std::ranges::any_of(rows.keys, is_end_of_entry)) {
    return warnings_.warn(Warning::kUndeclared, rows.size());
  }
  bool passes = false;
  Known* known = known_of(printed, rows.size(), passes);
  if (known == nullptr) return passes ? next_.add(printed, rows) : void();
  if (!known->is_running) {
    return use_ == Use::kPoints
               ? next_.add(known->description, {rows.keys, rows.width, rows.values})
               : void();
  }
  const std::size_t width = rows.width;
  if (width >= kHistogram) return warnings_.warn(Warning::kOverAggregations, rows.size());
  boost::container::small_vector<Place, RowBatch::kUsualLimit> places(
      rows.size() * width, boost::container::default_init);
  for (std::size_t column = 0; column < width; ++column) {
    known->keys.find_places(rows.keys, static_cast<MeasureId>(column), 0, &places[column], width);
  }
  const auto keep_total = [&](std::size_t row) {
    for (std::size_t column = 0; column < width; ++column) {
      SeriesId id = places[row * width + column].key;
      if (id == kNoSeries) id = find_key(*known, rows.keys[row], static_cast<MeasureId>(column));
      if (id == kNoSeries) break;
      known->differences.number_of(id) += rows.values[row * width + column];
    }
  };
  if (width > 1) {
    for (std::size_t row = 0; row < rows.size(); ++row) keep_total(row);
    return;
  }
  // Nearly all rows have one integer and a known key, and go on with the hash that they came with.
  // Each row decides for itself, or the order of the series would depend on how rows are batched.
  boost::container::small_vector<HashedKey, RowBatch::kUsualLimit> busy;
  boost::container::small_vector<std::int64_t, RowBatch::kUsualLimit> growths(
      rows.size(), boost::container::default_init);
  std::size_t count = 0;
  rows.values.visit([&](auto totals) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const SeriesId id = places[row].key;
      const Number total(totals[row]);
      std::int64_t growth = total.int64();
      const bool is_taken = total.fits_int64() && id != kNoSeries && !rows.keys[row].key.empty() &&
                            known->differences.take_at_once(id, growth);
      if (!is_taken) keep_total(row);
      if (is_taken && growth != 0) {
        // The keys are copied only once one has been left out.
        if (count < row) busy.push_back(rows.keys[row]);
        growths[count++] = growth;
      } else if (count == row) {
        busy.assign(rows.keys.data(), rows.keys.data() + row);
      }
    }
  });
  if (count == 0 || use_ != Use::kPoints) return;
  const HashedKey* keys = count < rows.size() ? busy.data() : rows.keys.data();
  next_.add(known->description, {{keys, count}, 1, Values(std::span(growths.data(), count))});
}

void Declarations::add(const Description& printed, const HashedKey& key,
                       const Histogram& histogram) {
  has_sign_of_events_ = has_sign_of_events_ || histogram.count() != 0;
  bool passes = false;
  Known* known = known_of(printed, 1, passes);
  if (known == nullptr) return passes ? next_.add(printed, key, histogram) : void();
  // A histogram counts, whatever the kind of the aggregation.
  known->description.values = printed.values;
  if (!known->is_running) {
    return use_ == Use::kPoints ? next_.add(known->description, key, histogram) : void();
  }
  const SeriesId id = find_key(*known, key, kHistogram);
  if (id != kNoSeries) known->differences.histogram_of(id).add(histogram);
}

void Declarations::persist(Archive& archive) {
  std::vector<std::string> names;
  for (const auto& entry : known_) names.push_back(entry.first);
  archive(names, open_, use_, starts_at_zero_, keys_);
  for (const std::string& name : names) archive(known_[name]);
}

}  // namespace fifomux
