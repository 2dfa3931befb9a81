#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "aggregate/window/accumulator.hpp"

namespace fifomux {

/// One aggregation over another. It pairs their blocks by tick, and its closed window joins the two
/// sides on their keys.
///
/// The sides are summed here, and not taken from the aggregations' own windows: those drift apart
/// when one has an empty block, and may have lost keys to `_other`.
class Ratio {
 public:
  enum class Side : MeasureId { kDividend, kDivisor };

  Ratio(AggregateContext& context, const RatioRule& rule);

  [[nodiscard]] std::optional<Side> side_of(std::string_view aggregation) const;

  void open_block(Side side);
  void add(Side side, Key key, const Number& value);
  /// The open blocks of the input have paused or ended.
  void pause_blocks();
  void end_tick();

  [[nodiscard]] Accumulator& sums() { return sums_; }

  void persist(auto& archive) { archive(sums_, has_block_); }

 private:
  const RatioRule& rule_;
  Accumulator sums_;
  std::array<bool, 2> has_block_{};  // of each side, in this tick
};

}  // namespace fifomux
