#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/memory.hpp"
#include "base/units.hpp"

namespace fifomux {

/// Whose points they are: a hash of their zone's name, which is the same in every run.
enum class Owner : std::uint32_t { kHost = 0 };

/// How much an input, or all the inputs of a zone, may remember.
class Quota {
 public:
  struct Cost {
    std::size_t series = 0;
    std::size_t keys = 0;  // those that are not series themselves; a long one counts as several
    Bytes text = 0;        // the names of series, as the sinks have rendered them
  };

  /// What is charged to this quota is also charged to its `parent`, the zone's.
  explicit Quota(std::shared_ptr<Quota> parent = {}, const MemoryAccount& memory = {})
      : parent_(std::move(parent)), memory_(memory) {}
  /// A zone's.
  explicit Quota(Owner owner) : owner_(owner) {}

  void set_limits(std::size_t series, std::size_t keys) {
    limit_ = {series, keys, series * kTextPerSeries};
  }

  [[nodiscard]] bool allows(Cost cost) const { return allows_by_itself(cost) && zone_allows(cost); }
  [[nodiscard]] bool allows_by_itself(Cost cost) const {
    return used_.series + cost.series <= limit_.series && used_.keys + cost.keys <= limit_.keys &&
           (cost.text == 0 || used_.text + cost.text <= limit_.text);
  }
  [[nodiscard]] bool zone_allows(Cost cost) const { return !parent_ || parent_->allows(cost); }
  [[nodiscard]] bool is_in_zone() const { return parent_ != nullptr; }
  [[nodiscard]] const std::shared_ptr<Quota>& zone() const { return parent_; }
  [[nodiscard]] Owner owner() const { return parent_ ? parent_->owner_ : owner_; }
  [[nodiscard]] const MemoryAccount& memory() const { return memory_; }
  [[nodiscard]] const Cost& used() const { return used_; }

  void charge(Cost cost) {
    used_ = {used_.series + cost.series, used_.keys + cost.keys, used_.text + cost.text};
    if (parent_) parent_->charge(cost);
  }
  void refund(Cost cost) { charge({-cost.series, -cost.keys, -cost.text}); }

 private:
  static constexpr Bytes kTextPerSeries = 512;

  std::shared_ptr<Quota> parent_;
  Owner owner_ = Owner::kHost;
  MemoryAccount memory_;
  Cost limit_;
  Cost used_;
};

}  // namespace fifomux
