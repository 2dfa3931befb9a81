#include "pipeline/declared_blocks.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <span>
#include <utility>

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
bool are_stats(std::span<const ValueName> names) {
  return names.size() == 3 && names[1].kind == ValueName::Kind::kMean;
}

/// The names under which the values of a declared aggregation are summed.
ValueNames declared_names(std::span<const ValueName> printed, DeclaredKind kind) {
  ValueNames names(printed.begin(), printed.end());
  if (!are_stats(printed)) {
    for (ValueName& name : names) {
      if (name.kind == ValueName::Kind::kAmount) name.kind = kind_of_value(kind);
    }
  } else if (kind == DeclaredKind::kMean) {
    // The script wanted the mean alone. The others are there to weight it.
    names[1].text = {};
    names[0].is_sent = names[2].is_sent = false;
  }
  return names;
}

}  // namespace

void DeclaredBlocks::begin_aggregation(mark::Aggregation aggregation) {
  end_aggregation();
  if (use_ == Use::kNothing) use_ = Use::kPoints;
  if (!known_.contains(aggregation.name)) {
    if (known_.size() >= settings_.max_aggregations) {
      use_ = Use::kNothing;
      return warnings_.warn(Warning::kOverAggregations, 1);
    }
    known_.emplace(aggregation.name, Known{RunningTotals(starts_at_zero_)});
  }
  open_ = std::move(aggregation);
}

/// Under a rule that says `cumulative`, the aggregator takes the differences instead.
bool DeclaredBlocks::takes_differences() const {
  return open_ && open_->is_running && !settings_.arithmetic(open_->name).cumulative;
}

void DeclaredBlocks::end_aggregation() {
  if (!open_) return;
  Known& known = known_.at(open_->name);
  const std::size_t falls = known.totals.end_printing([&](Key key, const auto& growth) {
    if (use_ == Use::kPoints) send_growth(known, key, growth);
  });
  if (falls > 0) warnings_.warn(Warning::kFall, falls);
  // A tick in which nothing happened is a block too, or windows and rates would stretch over it.
  if (use_ == Use::kPoints) next_.add({open_->name}, RowBatch());
  next_.end_blocks();
  open_.reset();
}

void DeclaredBlocks::send_growth(const Known& known, Key key, const RunningTotals::Amount& growth) {
  if (!open_) return;
  const auto printed = views_of(known.names);
  const auto names = declared_names({printed.data(), printed.size()}, open_->kind);
  // Running totals list every key that the tracer has ever had, so leave out those that did not
  // grow.
  const bool is_idle = growth.histogram.count() == 0 &&
                       std::ranges::all_of(growth.numbers, [](auto& n) { return n == Number(); });
  if (is_idle && !key.empty()) return;
  const HashedKey hashed(key);
  if (growth.numbers.empty()) {
    return next_.add({open_->name}, hashed, names.empty() ? ValueName() : names[0],
                     growth.histogram);
  }
  if (growth.numbers.size() != names.size()) return;
  boost::container::small_vector<Number, 4> values(growth.numbers.begin(), growth.numbers.end());
  if (are_stats({names.data(), names.size()})) {
    const bool has_mean = values[0].integer() > 0;
    values[1] = Number(has_mean ? values[2].integer() / values[0].integer() : Values::kAbsent);
  }
  next_.add({open_->name},
            RowBatch::of(hashed, {names.data(), names.size()}, {values.data(), values.size()}));
}

void DeclaredBlocks::lose_place() {
  if (known_.empty()) return;
  miss_rows();
  end_aggregation();
  use_ = Use::kNothing;
}

void DeclaredBlocks::forget_totals(bool at_zero) {
  if (use_ != Use::kBaseline) use_ = open_ ? Use::kNothing : Use::kPoints;
  known_.clear();
  open_.reset();
  keys_ = 0;
  starts_at_zero_ = at_zero;
}

void DeclaredBlocks::miss_rows() {
  if (open_) known_.at(open_->name).totals.miss_rows();
  next_.miss_rows();
}

DeclaredBlocks::Route DeclaredBlocks::route(const AggregationName& aggregation, std::size_t rows) {
  const bool names_itself = aggregation.table == nullptr;
  // The script's own lines can come between a mark and a map, but not amid a printa().
  if (open_ && (!open_->names_itself || (names_itself && aggregation.text == open_->name))) {
    if (takes_differences()) return Route::kTotals;
    return use_ == Use::kPoints ? Route::kRenamed : Route::kDropped;
  }
  if (use_ == Use::kBaseline) return Route::kDropped;
  if (use_ == Use::kPoints && !(names_itself && known_.contains(aggregation.text))) {
    return Route::kAsItIs;
  }
  warnings_.warn(Warning::kUndeclared, rows);
  return Route::kDropped;
}

RunningTotals::Amount* DeclaredBlocks::total_of(Key key) {
  if (!open_) return nullptr;
  RunningTotals& totals = known_.at(open_->name).totals;
  const std::size_t before = totals.size();
  RunningTotals::Amount* amount = totals.find(key, keys_ < settings_.max_keys);
  keys_ += totals.size() - before;
  if (amount == nullptr) warnings_.warn(Warning::kOverKeys, 1);
  return amount;
}

void DeclaredBlocks::add(const AggregationName& aggregation, const RowBatch& rows) {
  for (std::size_t at = 0; at < rows.size() * rows.names.size() && !has_sign_of_events_; ++at) {
    has_sign_of_events_ =
        !rows.keys[at / rows.names.size()].key.empty() || rows.values[at] != Number();
  }
  // A newline in a map's key leaves the end of its entry to look like a row.
  const auto is_end_of_entry = [](const HashedKey& each) {
    return each.key.without_detail().bytes().ends_with("]:");
  };
  if (open_ && open_->names_itself && aggregation.table != nullptr &&
      std::ranges::any_of(rows.keys, is_end_of_entry)) {
    return warnings_.warn(Warning::kUndeclared, rows.size());
  }
  const Route way = route(aggregation, rows.size());
  if (way == Route::kAsItIs) return next_.add(aggregation, rows);
  if (way == Route::kDropped || !open_) return;
  if (way == Route::kRenamed) {
    const auto names = declared_names(rows.names, open_->kind);
    return next_.add({open_->name}, {rows.keys, {names.data(), names.size()}, rows.values});
  }
  known_.at(open_->name).names = copies_of(rows.names);
  for (std::size_t row = 0, width = rows.names.size(); row < rows.size(); ++row) {
    RunningTotals::Amount* total = total_of(rows.keys[row].key);
    if (total == nullptr) continue;
    total->numbers.resize(width);
    for (std::size_t at = 0; at < width; ++at) total->numbers[at] += rows.values[row * width + at];
  }
}

void DeclaredBlocks::add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
                         const Histogram& histogram) {
  has_sign_of_events_ = has_sign_of_events_ || histogram.count() != 0;
  const Route way = route(aggregation, 1);
  if (way == Route::kAsItIs) return next_.add(aggregation, key, name, histogram);
  if (way == Route::kDropped || !open_) return;
  if (way == Route::kRenamed) return next_.add({open_->name}, key, name, histogram);
  known_.at(open_->name).names = copies_of({&name, 1});
  if (RunningTotals::Amount* total = total_of(key.key)) total->histogram.add(histogram);
}

}  // namespace fifomux
