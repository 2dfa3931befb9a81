#pragma once

#include <memory>

#include "aggregate/aggregator.hpp"
#include "pipeline/block_tee.hpp"
#include "pipeline/output.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/side_aggregator.hpp"

namespace fifomux {

/// The aggregators of one input, which all get its blocks and its time:
/// - the main one;
/// - one for the local sinks, when a file also goes to a network sink. The main one then merges the
///   windows that share a second, and this one does not;
/// - one for previews, while `fifomuxctl top` shows this input's blocks.
class Aggregators {
 public:
  /// The first three must outlive it. Each main aggregator gets a copy of `quota`.
  Aggregators(const PipelineSettings& settings, WindowReceiver& receiver, PipelineOutput& output,
              Quota quota)
      : settings_(settings), receiver_(receiver), output_(output), quota_(std::move(quota)) {}

  /// Makes them anew, by the settings as they are now. With `saved`, the main one goes on with the
  /// series and the baselines of the one before.
  void start(Moment now, bool has_had_bytes, Archive* saved);
  /// So that the next start() takes nothing over.
  void discard() { main_.reset(); }
  void set_previewing(bool on, Moment now);

  [[nodiscard]] Aggregator& main() const { return *main_; }
  [[nodiscard]] bool has_local() const { return local_ != nullptr; }

  /// What a parser writes to.
  BlockReceiver& blocks() { return tee_; }
  /// Sends those blocks elsewhere, until connect() or start().
  void divert(BlockReceiver& elsewhere) { tee_.receivers = {&elsewhere}; }
  void connect();

  // See Aggregator.
  void advance(Moment time, Duration uncertainty = {});
  void time_printed(Timestamp time);
  void miss_ticks();
  void fall_silent(bool was_tracing, Instant last_bytes);
  void flush();
  void release_series();

 private:
  template <typename Call>
  void each(Call call);

  const PipelineSettings& settings_;
  WindowReceiver& receiver_;
  PipelineOutput& output_;
  Quota quota_;
  BlockTee tee_;
  std::unique_ptr<Aggregator> main_;
  std::unique_ptr<SideAggregator> local_;
  std::unique_ptr<SideAggregator> preview_;
};

}  // namespace fifomux
