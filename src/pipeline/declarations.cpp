#include "pipeline/declarations.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <forward_list>
#include <vector>

#include "parse/tracers/bpftrace.hpp"
#include "pipeline/declared_key.hpp"

namespace fifomux {
namespace {

using DeclaredKind = mark::Meaning::Kind;
using Form = mark::Aggregation::Form;
using Printer = mark::Aggregation::Printer;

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

Number mean_of(const Number& total, const Number& count) {
  if (count <= Number()) return Number(Values::kAbsent);
  return total.is_integer() && count.is_integer() ? Number(total.integer() / count.integer())
                                                  : total.over(count.to_double());
}

/// Running totals list every key that the tracer has ever had, so those that are idle are left out,
/// unless it is the script that prints them.
bool sends_idle_keys(const mark::Aggregation& aggregation) {
  return aggregation.printer == Printer::kScript || aggregation.printer == Printer::kCopy;
}

/// Makes rows of the growth of their values, and passes them on in batches.
class GrowthRows {
 public:
  GrowthRows(const Description& description, bool sends_idle, BlockReceiver& next)
      : description_(description),
        sends_idle_(sends_idle),
        next_(next),
        row_(description.values.size()) {}

  /// The values of one key come in turn.
  void add(Key key, std::size_t column, const Number& growth) {
    if (column >= row_.size()) return;
    row_[column] = growth;
    has_grown_ = (column > 0 && has_grown_) || growth != Number();
    if (column + 1 < row_.size() || (!has_grown_ && !key.empty() && !sends_idle_)) return;
    if (are_stats(description_.values)) row_[1] = mean_of(row_[2], row_[0]);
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
  bool sends_idle_;
  BlockReceiver& next_;
  boost::container::small_vector<Number, 4> row_;
  bool has_grown_ = false;
  boost::container::static_vector<HashedKey, RowBatch::kUsualLimit> keys_;
  ValueList values_;
};

}  // namespace

/// Of what a script prints itself, the rules may want the values as they are.
bool Declarations::takes_growth(const mark::Aggregation& aggregation, const std::string& name,
                                bool lists_level) const {
  if (!aggregation.meaning.is_running || aggregation.printer == Printer::kRunner) {
    return aggregation.meaning.is_running;
  }
  const Arithmetic arithmetic = settings_.arithmetic(name);
  const ValueNames of_rules = settings_.naming(name).columns.value_or(Description()).values;
  const bool is_level = lists_level || std::ranges::any_of(of_rules, &ValueName::is_level);
  return arithmetic.cumulative.value_or(arithmetic.takes_growth() && !is_level);
}

void Declarations::begin_aggregation(mark::Aggregation aggregation, bool lists_level) {
  end_aggregation();
  if (use_ == Use::kNothing) use_ = Use::kPoints;
  if (!known_.contains(aggregation.name) && known_.size() >= settings_.max_aggregations) {
    use_ = Use::kNothing;
    return warnings_.warn(Warning::kOverAggregations, 1);
  }
  const std::string name = aggregation.is_alone ? "" : aggregation.name;
  const bool is_running = takes_growth(aggregation, name, lists_level);
  const auto [entry, is_new] = known_.try_emplace(aggregation.name);
  Known& known = entry->second;
  if (is_new) known.has_all_keys = starts_at_zero_;
  // New rules may come back to totals that have not been followed meanwhile.
  if (!is_running) known.differences.forget();
  known.description.name = name;
  known.description.key_names = aggregation.keys;
  known.is_running = is_running;
  if (aggregation.form == Form::kSums) {
    sums_.clear();
  } else {
    known.differences.begin_block(aggregation.is_trimmed);
  }
  open_ = std::move(aggregation);
}

void Declarations::end_aggregation() {
  own_form_.clear();
  is_passing_over_ = false;
  if (open_ && open_->form != Form::kSums) {
    Known& known = known_.at(open_->name);
    send_growth(known);
    known.has_all_keys = known.is_running && (known.has_all_keys || known.is_whole);
    known.is_whole = true;
    if (known.description.values.empty()) describe(known, {.values = {{}}});
    // A tick in which nothing happened is a block too, or windows and rates would stretch over it.
    if (use_ == Use::kPoints) next_.add(known.description, RowBatch());
    next_.end_blocks();
    sums_.clear();
  }
  open_.reset();
}

void Declarations::send_growth(Known& known) {
  const Description& description = known.description;
  const bool sends_idle = open_ && sends_idle_keys(*open_);
  GrowthRows rows(description, sends_idle, next_);
  const std::size_t falls = known.differences.take(
      known.has_all_keys, [&](SeriesId id) { return known.keys[id].measure == kHistogram; },
      [&]<typename Amount>(SeriesId id, const Amount& growth) {
        if (use_ != Use::kPoints) return;
        if constexpr (std::is_same_v<Amount, Number>) {
          rows.add(known.keys.key(id), known.keys[id].measure, growth);
        } else if (description.values.size() == 1 &&
                   (sends_idle || growth.count() != 0 || known.keys[id].key_size == 0 ||
                    (growth.sum() != nullptr && *growth.sum() != Number()))) {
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
  end_aggregation();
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
  if (open_ && (!open_->names_itself ||
                (names_itself && (printed.name == open_->name || open_->form == Form::kSums)))) {
    Known& known = known_.at(open_->name);
    describe(known, printed);
    return &known;
  }
  passes = use_ == Use::kPoints && !(names_itself && known_.contains(printed.name));
  if (!passes && use_ != Use::kBaseline) warnings_.warn(Warning::kUndeclared, rows);
  return nullptr;
}

/// The result is `printed`, or else is made in `room`.
const Description& Declarations::in_own_form(const Description& printed, Description& room) const {
  if (own_form_.size() != printed.values.size()) return printed;
  room = printed;
  for (std::size_t at = 0; ValueName & value : room.values) {
    const mark::Meaning meaning = own_form_[at++];
    if (value.kind != ValueName::Kind::kAmount) continue;
    value.kind = kind_of_value(meaning.kind);
    if (meaning.is_running && meaning.kind == DeclaredKind::kSum) {
      value.total = ValueName::Total::kYes;
    }
  }
  // This says that a script has described it, and names no key.
  room.key_names.emplace();
  return room;
}

/// The mark gives the kind of each value of which nothing else is known.
void Declarations::describe(Known& known, const Description& printed) const {
  if (!open_ || open_->form == Form::kSums) return;
  const DeclaredKind kind = open_->meaning.kind;
  ValueNames& values = known.description.values = printed.values;
  if (open_->form == Form::kCountAndTotal) {
    values.assign(bpftrace::kStatsNames.begin(), bpftrace::kStatsNames.end());
  }
  // A rule that says `cumulative` must not take differences again.
  const bool is_growth =
      known.is_running && settings_.arithmetic(known.description.name).cumulative.has_value();
  for (ValueName& value : values) {
    if (value.kind == ValueName::Kind::kAmount) value.kind = kind_of_value(kind);
    if (is_growth) value.total = ValueName::Total::kGrowth;
  }
  if (are_stats(values) && kind == DeclaredKind::kMean) {
    // The script wanted the mean alone. The others are there to weight it.
    values[1].text = printed.values.size() == 1 ? printed.values[0].text : "";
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
  if (known != nullptr && open_) return add_declared(*known, *open_, rows);
  Description room;
  if (passes) next_.add(in_own_form(printed, room), rows);
}

/// Brings rows into the form that their description has.
void Declarations::add_declared(Known& known, const mark::Aggregation& aggregation,
                                const RowBatch& rows) {
  const bool sends_idle = sends_idle_keys(aggregation);
  const auto add_fitted = [&](const RowBatch& each) {
    if (known.is_running) return add_totals(known, each, sends_idle);
    if (use_ == Use::kPoints) next_.add(known.description, each);
  };
  const bool is_mean = aggregation.meaning.kind == DeclaredKind::kMean && rows.width > 1;
  if (aggregation.form == Form::kPlain && !is_mean && are_as_declared(rows.keys, aggregation)) {
    return add_fitted({rows.keys, rows.width, rows.values});
  }
  if (aggregation.form == Form::kCountAndTotal && rows.width != 2) {
    return warnings_.warn(Warning::kUndeclared, rows.size());
  }
  boost::container::small_vector<HashedKey, RowBatch::kUsualLimit> keys;
  std::forward_list<KeyBuilder> made;
  ValueList values;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    auto other = key_as_declared(rows.keys[row].key, aggregation);
    const HashedKey key =
        other ? HashedKey(made.emplace_front(std::move(*other)).key()) : rows.keys[row];
    const Values own = rows.values.subspan(row * rows.width, rows.width);
    if (aggregation.form == Form::kSums) {
      if (sums_.size() < settings_.max_keys) sums_[std::string(key.key.bytes())] += own[0];
    } else if (is_mean) {
      const Number total =
          own[rows.width - 1].times(1.0 / static_cast<double>(aggregation.divisor));
      keys.push_back(key);
      for (const Number& each : {own[0], mean_of(total, own[0]), total}) values.add(each);
    } else {
      keys.push_back(key);
      for (std::size_t column = 0; column < rows.width; ++column) values.add(own[column]);
    }
  }
  if (!keys.empty()) {
    add_fitted({{keys.data(), keys.size()}, is_mean ? 3 : rows.width, values.view()});
  }
}

void Declarations::add_totals(Known& known, const RowBatch& rows, bool sends_idle) {
  const std::size_t width = rows.width;
  if (width >= kHistogram) return warnings_.warn(Warning::kOverAggregations, rows.size());
  boost::container::small_vector<Place, RowBatch::kUsualLimit> places(
      rows.size() * width, boost::container::default_init);
  for (std::size_t column = 0; column < width; ++column) {
    known.keys.find_places(rows.keys, static_cast<MeasureId>(column), 0, &places[column], width);
  }
  const auto keep_total = [&](std::size_t row) {
    for (std::size_t column = 0; column < width; ++column) {
      SeriesId id = places[row * width + column].key;
      if (id == kNoSeries) id = find_key(known, rows.keys[row], static_cast<MeasureId>(column));
      if (id == kNoSeries) break;
      known.differences.number_of(id) += rows.values[row * width + column];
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
                            known.differences.take_at_once(id, growth);
      if (!is_taken) keep_total(row);
      if (is_taken && (growth != 0 || sends_idle)) {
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
  next_.add(known.description, {{keys, count}, 1, Values(std::span(growths.data(), count))});
}

void Declarations::add(const Description& printed, const HashedKey& key,
                       const Histogram& histogram) {
  has_sign_of_events_ = has_sign_of_events_ || histogram.count() != 0;
  bool passes = false;
  Known* known = known_of(printed, 1, passes);
  Description room;
  if (known == nullptr || !open_) {
    return passes ? next_.add(in_own_form(printed, room), key, histogram) : void();
  }
  // A histogram counts, whatever the kind of the aggregation.
  for (ValueName& value : known->description.values) value.kind = ValueName::Kind::kAmount;
  const auto other = key_as_declared(key.key, *open_);
  const HashedKey own = other ? HashedKey(other->key()) : key;
  std::optional<Histogram> summed;
  if (const auto sum = sums_.find(own.key.bytes()); sum != sums_.end()) {
    summed.emplace(histogram).set_sum(std::exchange(sum->second, {}));
  }
  const Histogram& whole = summed ? *summed : histogram;
  if (!known->is_running) {
    return use_ == Use::kPoints ? next_.add(known->description, own, whole) : void();
  }
  const SeriesId id = find_key(*known, own, kHistogram);
  if (id != kNoSeries) known->differences.histogram_of(id).add(whole);
}

void Declarations::persist(Archive& archive) {
  std::vector<std::string> names;
  for (const auto& entry : known_) names.push_back(entry.first);
  archive(names, open_, own_form_, is_passing_over_, sums_, use_, starts_at_zero_, keys_);
  for (const std::string& name : names) archive(known_[name]);
}

}  // namespace fifomux
