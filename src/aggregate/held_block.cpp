#include "aggregate/held_block.hpp"

namespace fifomux {

HeldBlock::Entries& HeldBlock::begin_entries(std::span<const HashedKey> keys,
                                             std::span<const ValueName> names) {
  Entries& entries = entries_.emplace_back();
  for (const HashedKey& key : keys) entries.keys.emplace_back(key.key);
  entries.texts.reserve(names.size());
  for (const ValueName name : names) {
    entries.names.push_back({entries.texts.emplace_back(name.text), name.kind});
  }
  return entries;
}

void HeldBlock::add(const RowBatch& rows) {
  std::vector<Number> numbers(rows.size() * rows.names.size());
  for (std::size_t index = 0; index < numbers.size(); ++index) numbers[index] = rows.values[index];
  size_ += numbers.size();
  begin_entries(rows.keys, rows.names).amounts = std::move(numbers);
}

void HeldBlock::add(const HashedKey& key, ValueName name, const Histogram& histogram) {
  size_ += 1 + histogram.buckets().size();
  begin_entries({&key, 1}, {&name, 1}).amounts = histogram;
}

}  // namespace fifomux
