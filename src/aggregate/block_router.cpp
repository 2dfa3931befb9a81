#include "aggregate/block_router.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {
namespace {

// A block is held back until it has this many values, and its name is then decided by those.
constexpr std::size_t kMostHeld = 65536;

}  // namespace

std::string_view BlockRouter::name_of(const AggregationName& aggregation) const {
  const Table* table = aggregation.table;
  return table != nullptr && named_tables_.contains(table->id) ? table->own_name : aggregation.text;
}

const Aggregation* BlockRouter::find(const AggregationName& aggregation) const {
  return aggregations_.find(name_of(aggregation), aggregation.table);
}

bool BlockRouter::remove_idle_aggregation() {
  Aggregation* idle = aggregations_.find_idle();
  if (idle == nullptr) return false;
  if (const auto id = idle->table_id(); id && !idle->sums().name().empty()) {
    named_tables_.erase(*id);
  }
  aggregations_.remove_idle(*idle);
  return true;
}

/// If there is no room for it, its `rows` are counted as discarded.
Aggregation* BlockRouter::find_or_make(const AggregationName& aggregation, std::size_t rows) {
  if (Aggregation* found = aggregations_.find(name_of(aggregation), aggregation.table)) {
    return found;
  }
  const std::size_t count = aggregations_.all().size();
  if (count > 0 && context_.is_short_of_memory()) {
    context_.warn_of_memory(rows);
    return nullptr;
  }
  if (count >= context_.settings.max_aggregations && !remove_idle_aggregation()) {
    context_.receiver.warn(Warning::kOverAggregations, rows);
    return nullptr;
  }
  return &aggregations_.make(name_of(aggregation), aggregation.table);
}

Aggregation* BlockRouter::open(const AggregationName& aggregation, std::size_t rows) {
  Aggregation* found = find_or_make(aggregation, rows);
  if (found != nullptr) timer_.open_block(*found);
  return found;
}

void BlockRouter::add_now(const AggregationName& aggregation, const RowBatch& rows) {
  if (Aggregation* found = open(aggregation, rows.size())) found->add(rows);
  if (rows.are_events) timer_.note_events();
}

void BlockRouter::add_now(const AggregationName& aggregation, const HashedKey& key, ValueName name,
                          const Histogram& histogram) {
  if (Aggregation* found = open(aggregation, 1)) found->add(key, name, histogram);
}

void BlockRouter::add(const AggregationName& aggregation, const RowBatch& rows) {
  HeldBlock* held = hold(aggregation);
  held != nullptr ? held->add(rows) : add_now(aggregation, rows);
}

void BlockRouter::add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
                      const Histogram& histogram) {
  HeldBlock* held = hold(aggregation);
  held != nullptr ? held->add(key, name, histogram) : add_now(aggregation, key, name, histogram);
}

/// Whether `other` is another table that could have the same series.
bool BlockRouter::may_collide(const Aggregation& other, const AggregationName& aggregation) const {
  return other.table_id() && other.table_id() != aggregation.table->id &&
         other.sums().name() == aggregation.text &&
         other.key_tags() == context_.key_tags(aggregation.table);
}

/// If a table may collide with another, any of its rows may show that it needs its own name. One
/// block must not go out under two names, so its entries are held back until it ends. Returns where
/// to put them, or null if they need not wait.
HeldBlock* BlockRouter::hold(const AggregationName& aggregation) {
  const Table* table = aggregation.table;
  if (held_ && (table == nullptr || held_->name().table->id != table->id ||
                held_->name().text != aggregation.text || held_->size() >= kMostHeld)) {
    release_held();
  }
  if (!held_ && table != nullptr && !named_tables_.contains(table->id) &&
      std::ranges::any_of(aggregations_.all(),
                          [&](auto& each) { return may_collide(each, aggregation); })) {
    held_ = std::make_unique<HeldBlock>(aggregation);
  }
  return held_.get();
}

void BlockRouter::release_held() {
  if (!held_) return;
  const std::unique_ptr<HeldBlock> block = std::move(held_);
  const AggregationName name = block->name();
  bool collides = false;
  for (const Aggregation& other : aggregations_.all()) {
    if (!may_collide(other, name)) continue;
    block->replay(
        [&](const auto&... entries) { collides = collides || other.has_series_of(entries...); });
  }
  if (collides && named_tables_.size() < context_.settings.max_aggregations) {
    named_tables_.insert(name.table->id);
    context_.receiver.table_named(name.table->own_name);
  } else if (collides) {
    return context_.receiver.warn(Warning::kOverAggregations, block->size());
  }
  block->replay([&](const auto&... entries) { add_now(name, entries...); });
}

}  // namespace fifomux
