#include "metric/blocks.hpp"

namespace fifomux {

StoredEntries::StoredEntries(Description of, const RowBatch& rows)
    : description(std::move(of)), are_events(rows.are_events) {
  keys.reserve(rows.size());
  for (const HashedKey& key : rows.keys) keys.emplace_back(key.key);
  std::vector<Number> numbers(rows.size() * rows.width);
  for (std::size_t index = 0; index < numbers.size(); ++index) numbers[index] = rows.values[index];
  amounts = std::move(numbers);
}

std::size_t StoredEntries::size() const {
  const auto* histogram = std::get_if<Histogram>(&amounts);
  return histogram != nullptr ? 1 + histogram->buckets().size()
                              : keys.size() * description.values.size();
}

}  // namespace fifomux
