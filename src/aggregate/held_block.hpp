#pragma once

#include <vector>

#include "aggregate/stored_entries.hpp"

namespace fifomux {

/// A copy of the entries of one table, which wait until its name is decided.
class HeldBlock {
 public:
  HeldBlock() = default;
  explicit HeldBlock(const AggregationName& of) : name_(StoredName::of(of)) {}

  void add(const auto&... entries) { size_ += entries_.emplace_back(entries...).size(); }

  /// Calls `take` with the arguments of each add() in turn.
  template <typename Take>
  void replay(Take take) const {
    for (const StoredEntries& each : entries_) each.replay(take);
  }

  [[nodiscard]] AggregationName name() const { return name_.view(); }
  /// Counting every value and every bucket as one.
  [[nodiscard]] std::size_t size() const { return size_; }
  void persist(auto& archive) { archive(name_, entries_, size_); }

 private:
  StoredName name_;
  std::vector<StoredEntries> entries_;
  std::size_t size_ = 0;
};

}  // namespace fifomux
