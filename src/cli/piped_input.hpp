#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "pipeline/pipeline.hpp"

namespace fifomux {

/// Reads standard input as a daemon would, for its history alone. It has a thread, so that a slow
/// terminal never holds up the tracer.
class PipedInput final : private PipelineOutput {
 public:
  /// `options` are those of fifomux. Throws SettingError.
  explicit PipedInput(const std::vector<std::string>& options);
  ~PipedInput() override;

  HistoryPiece read(HistoryCursor from);
  [[nodiscard]] std::string name() const { return pipeline_->origin().path; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// What a daemon would have logged as warnings, up to a limit.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  void send(std::shared_ptr<const ClosedWindow> /*window*/, Audience /*audience*/) override {}
  void log(log::Level level, std::string_view message) override;
  void explained(const Line& /*line*/, std::string_view /*meaning*/) override {}
  void described(std::string_view /*yaml*/) override {}

  void read_to_end();

  mutable std::mutex mutex_;
  HistoryBudget budget_;
  ParseScratch scratch_;
  std::vector<std::string> warnings_;
  std::optional<Pipeline> pipeline_;
  Moment last_read_;
  std::atomic<bool> has_ended_ = false;
  std::thread thread_;
};

}  // namespace fifomux
