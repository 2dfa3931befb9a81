#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "metric/blocks.hpp"

namespace fifomux {

/// A copy of an AggregationName.
struct StoredName {
  static StoredName of(const AggregationName& name) {
    return {std::string(name.text),
            name.table != nullptr ? std::optional(*name.table) : std::nullopt};
  }
  [[nodiscard]] AggregationName view() const { return {text, table ? &*table : nullptr}; }
  void persist(auto& archive) { archive(text, table); }

  std::string text;
  std::optional<Table> table;
};

/// A copy of the rows or the histogram of one call to BlockReceiver::add().
class StoredEntries {
 public:
  StoredEntries() = default;
  explicit StoredEntries(const RowBatch& rows);
  StoredEntries(const HashedKey& key, ValueName name, const Histogram& histogram);

  /// Calls `take` with the arguments that it was made of.
  template <typename Take>
  void replay(Take take) const {
    std::vector<HashedKey> keys;
    keys.reserve(keys_.size());
    for (const KeyBuilder& key : keys_) keys.emplace_back(key.key());
    const auto names = views_of(names_);
    if (const auto* numbers = std::get_if<std::vector<Number>>(&amounts_)) {
      take(RowBatch{keys, {names.data(), names.size()}, std::span(*numbers), are_events_});
    } else {
      take(keys.front(), names.front(), std::get<Histogram>(amounts_));
    }
  }

  /// Counting every value and every bucket as one.
  [[nodiscard]] std::size_t size() const;
  void persist(auto& archive) { archive(keys_, names_, amounts_, are_events_); }

 private:
  std::vector<KeyBuilder> keys_;
  StoredValueNames names_;
  std::variant<std::vector<Number>, Histogram> amounts_;
  bool are_events_ = false;
};

}  // namespace fifomux
