#include "aggregate/stored_entries.hpp"

#include <utility>

namespace fifomux {

StoredEntries::StoredEntries(const RowBatch& rows)
    : names_(copies_of(rows.names)), are_events_(rows.are_events) {
  keys_.reserve(rows.size());
  for (const HashedKey& key : rows.keys) keys_.emplace_back(key.key);
  std::vector<Number> numbers(rows.size() * rows.names.size());
  for (std::size_t index = 0; index < numbers.size(); ++index) numbers[index] = rows.values[index];
  amounts_ = std::move(numbers);
}

StoredEntries::StoredEntries(const HashedKey& key, ValueName name, const Histogram& histogram)
    : keys_{KeyBuilder(key.key)}, names_(copies_of({&name, 1})), amounts_(histogram) {}

std::size_t StoredEntries::size() const {
  const auto* histogram = std::get_if<Histogram>(&amounts_);
  return histogram != nullptr ? 1 + histogram->buckets().size() : keys_.size() * names_.size();
}

}  // namespace fifomux
