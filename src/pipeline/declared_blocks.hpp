#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "aggregate/settings.hpp"
#include "aggregate/window_receiver.hpp"
#include "metric/blocks.hpp"
#include "metric/mark.hpp"
#include "pipeline/running_totals.hpp"

namespace fifomux {

/// Stands behind a parser, and gives each aggregation that a mark has declared its name and its
/// arithmetic. All other blocks pass through.
class DeclaredBlocks final : public BlockReceiver {
 public:
  /// The arguments must outlive it.
  DeclaredBlocks(const WindowSettings& settings, BlockReceiver& next, WindowReceiver& warnings)
      : settings_(settings), next_(next), warnings_(warnings) {}

  void begin_aggregation(mark::Aggregation aggregation);
  void end_aggregation();
  [[nodiscard]] bool is_in_aggregation() const { return open_.has_value(); }

  /// What the blocks that follow are good for.
  enum class Use : std::uint8_t {
    kPoints,
    kBaseline,
    kNothing,  // since a mark may have been lost before them
    kMaxValue = kNothing,
  };
  void set_use(Use use) { use_ = use; }
  [[nodiscard]] Use use() const { return use_; }
  /// Bytes have been lost, and perhaps marks with them, so blocks are dropped until the next mark.
  void lose_place();
  /// The blocks that follow are of another tracer, which has just started if `at_zero`.
  void forget_totals(bool at_zero);

  void add(const AggregationName& aggregation, const RowBatch& rows) override;
  void add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
           const Histogram& histogram) override;
  void pause_blocks() override {
    if (!open_) next_.pause_blocks();
  }
  void end_blocks() override {
    if (!open_) next_.end_blocks();
  }
  void end_tick() override {
    if (!open_) next_.end_tick();
  }
  void miss_rows() override;
  /// Whether a row since the last call has shown that a probe fired. A 0 with no key does not, as
  /// bpftrace prints that for an empty map.
  bool take_sign_of_events() { return std::exchange(has_sign_of_events_, false); }

  void persist(auto& archive) { archive(known_, open_, use_, starts_at_zero_, keys_); }

 private:
  struct Known {
    void persist(auto& archive) { archive(totals, names); }

    RunningTotals totals;
    StoredValueNames names;  // of the values of its rows, or of its histograms
  };
  enum class Route : std::uint8_t { kAsItIs, kDropped, kRenamed, kTotals };

  Route route(const AggregationName& aggregation, std::size_t rows);
  [[nodiscard]] bool takes_differences() const;
  RunningTotals::Amount* total_of(Key key);
  void send_growth(const Known& known, Key key, const RunningTotals::Amount& growth);

  const WindowSettings& settings_;
  BlockReceiver& next_;
  WindowReceiver& warnings_;

  std::map<std::string, Known, std::less<>> known_;
  std::optional<mark::Aggregation> open_;
  Use use_ = Use::kPoints;
  bool starts_at_zero_ = false;
  bool has_sign_of_events_ = false;
  std::size_t keys_ = 0;  // in all the totals
};

}  // namespace fifomux
