#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/aggregator.hpp"
#include "parse/text.hpp"

// How fifomuxctl looks on while an input is read. None of it exists while nobody does.

namespace fifomux {

class Tap {
 public:
  enum class Wants : std::uint8_t {
    kExplanations,  // and the points that are sent
    kBlocks,
  };

  virtual ~Tap() = default;

  [[nodiscard]] virtual Wants wants() const = 0;
  virtual void explained(std::string_view text) = 0;
  virtual void sent(const Batch& batch) = 0;
  /// The sums or histograms of one block.
  virtual void previewed(const Batch& batch) = 0;
  /// The input is gone, and must not be detached from.
  virtual void input_closed() = 0;
};

/// A line of input beside what it was taken for.
std::string explanation(const Line& line, std::string_view meaning);

/// A second aggregator that closes a window after every block, so that a watcher need not wait
/// for the end of a long interval.
class Preview final : private WindowReceiver {
 public:
  Preview(const WindowSettings& settings, const Origin& origin, const std::vector<Tap*>& taps);

  Aggregator& aggregator() { return aggregator_; }

 private:
  void send(const Batch& batch) override;
  void note(Note /*note*/, std::uint64_t /*count*/) override {}

  const std::vector<Tap*>& taps_;
  Aggregator aggregator_;
};

/// Stands between a parser and its aggregator, which a reload replaces, and feeds a preview too.
class BlockTee final : public BlockReceiver {
 public:
  void set(BlockReceiver& main, BlockReceiver* preview) {
    main_ = &main;
    preview_ = preview;
    to_both([&](BlockReceiver& to) { to.select(selected_); });
  }

  void select(std::string_view aggregation) override {
    if (aggregation != selected_) selected_ = aggregation;
    to_both([&](BlockReceiver& to) { to.select(aggregation); });
  }
  void add(std::span<const Row> rows) override {
    to_both([&](BlockReceiver& to) { to.add(rows); });
  }
  void add(std::string_view key, ValueName name, const Number& value) override {
    to_both([&](BlockReceiver& to) { to.add(key, name, value); });
  }
  void add(std::string_view key, ValueName name, const Histogram& histogram) override {
    to_both([&](BlockReceiver& to) { to.add(key, name, histogram); });
  }
  void pause_blocks() override { to_both(std::mem_fn(&BlockReceiver::pause_blocks)); }
  void end_blocks() override { to_both(std::mem_fn(&BlockReceiver::end_blocks)); }
  void end_tick() override { to_both(std::mem_fn(&BlockReceiver::end_tick)); }
  void miss_rows() override { to_both(std::mem_fn(&BlockReceiver::miss_rows)); }

 private:
  template <typename Call>
  void to_both(Call call) {
    call(*main_);
    if (preview_ != nullptr) call(*preview_);
  }

  BlockReceiver* main_ = nullptr;
  BlockReceiver* preview_ = nullptr;
  std::string selected_;
};

}  // namespace fifomux
