#pragma once

#include <string>
#include <variant>
#include <vector>

#include "metric/blocks.hpp"

namespace fifomux {

/// A copy of the entries of one table, which wait until its name is settled.
class HeldBlock {
 public:
  explicit HeldBlock(const AggregationName& of) : name_(of.text), table_(*of.table) {}

  void add(const RowBatch& rows);
  void add(const HashedKey& key, ValueName name, const Histogram& histogram);

  /// Calls `take` with the arguments of each add() in turn.
  template <typename Take>
  void replay(Take take) const {
    for (const Entries& each : entries_) {
      std::vector<HashedKey> keys;
      keys.reserve(each.keys.size());
      for (const KeyBuilder& key : each.keys) keys.emplace_back(key.key());
      if (const auto* numbers = std::get_if<std::vector<Number>>(&each.amounts)) {
        take(RowBatch{keys, each.names, std::span(*numbers)});
      } else {
        take(keys.front(), each.names.front(), std::get<Histogram>(each.amounts));
      }
    }
  }

  [[nodiscard]] AggregationName name() const { return {name_, &table_}; }
  /// Counting every value and every bucket as one.
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Entries {
    std::vector<KeyBuilder> keys;
    std::vector<std::string> texts;  // of the names
    std::vector<ValueName> names;
    std::variant<std::vector<Number>, Histogram> amounts;
  };

  Entries& begin_entries(std::span<const HashedKey> keys, std::span<const ValueName> names);

  std::string name_;
  Table table_;
  std::vector<Entries> entries_;
  std::size_t size_ = 0;
};

}  // namespace fifomux
