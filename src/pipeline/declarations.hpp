#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "aggregate/context.hpp"
#include "aggregate/series/differences.hpp"
#include "metric/mark.hpp"

namespace fifomux {

/// Stands behind a parser, and gives the blocks that a mark has declared their description. Running
/// totals go on as their growth, so the baselines outlast any change of the aggregators. All other
/// blocks pass through.
class Declarations final : public BlockReceiver {
 public:
  /// The arguments must outlive it.
  Declarations(const WindowSettings& settings, BlockReceiver& next, WindowReceiver& warnings)
      : settings_(settings), next_(next), warnings_(warnings) {}

  /// `lists_level` is whether --columns says that the value is one.
  void begin_aggregation(mark::Aggregation aggregation, bool lists_level);
  /// The script's own text is read as the rules say. Rows with these `values` get their meanings.
  void begin_own_form(std::vector<mark::Meaning> values) { own_form_ = std::move(values); }
  /// The lines that follow are no data.
  void pass_over() { is_passing_over_ = true; }
  /// Ends any of those three.
  void end_aggregation();
  [[nodiscard]] bool is_in_aggregation() const { return open_.has_value(); }
  [[nodiscard]] bool has_any() const { return !known_.empty(); }
  [[nodiscard]] bool is_in_own_form() const { return !own_form_.empty(); }
  [[nodiscard]] bool is_passing_over() const { return is_passing_over_; }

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

  void add(const Description& printed, const RowBatch& rows) override;
  void add(const Description& printed, const HashedKey& key, const Histogram& histogram) override;
  void pause_blocks() override {
    if (!open_) next_.pause_blocks();
  }
  void end_blocks() override {
    if (!open_) next_.end_blocks();
  }
  void part_blocks() override {
    if (!open_) next_.part_blocks();
  }
  void miss_rows() override;

  /// Whether a row since the last call has shown that a probe fired. A 0 with no key does not, as
  /// bpftrace prints that for an empty map.
  bool take_sign_of_events() { return std::exchange(has_sign_of_events_, false); }

  void persist(Archive& archive);

 private:
  friend Release2;

  /// In a table of keys, a row's values are measures from 0 on, and a histogram is this one.
  static constexpr MeasureId kHistogram = 255;

  struct Known {
    void persist(auto& archive) {
      archive(description, is_running, keys, differences, has_all_keys, is_whole);
    }

    Description description;
    bool is_running = false;  // its values are totals since the tracer started
    SeriesTable keys;
    Differences differences{keys, Differences::Totals::kDeclared};
    bool has_all_keys = false;  // that the tracer had at the last printing
    bool is_whole = true;       // this printing lacks none
  };

  [[nodiscard]] bool takes_growth(const mark::Aggregation& aggregation, const std::string& name,
                                  bool lists_level) const;
  Known* known_of(const Description& printed, std::size_t rows, bool& passes);
  const Description& in_own_form(const Description& printed, Description& room) const;
  void describe(Known& known, const Description& printed) const;
  void add_declared(Known& known, const mark::Aggregation& aggregation, const RowBatch& rows);
  void add_totals(Known& known, const RowBatch& rows, bool sends_idle);
  SeriesId find_key(Known& known, const HashedKey& key, MeasureId measure);
  void send_growth(Known& known);

  const WindowSettings& settings_;
  BlockReceiver& next_;
  WindowReceiver& warnings_;
  std::map<std::string, Known, std::less<>> known_;
  std::optional<mark::Aggregation> open_;
  std::vector<mark::Meaning> own_form_;
  bool is_passing_over_ = false;
  std::map<std::string, Number, std::less<>> sums_;  // of the next histograms, by their keys' bytes
  Use use_ = Use::kPoints;
  bool starts_at_zero_ = false;
  bool has_sign_of_events_ = false;
  std::size_t keys_ = 0;  // in all the totals
};

}  // namespace fifomux
