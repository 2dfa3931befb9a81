#pragma once

#include <functional>
#include <memory>

#include "sink/encoder.hpp"
#include "sink/totals/series_store.hpp"
#include "sink/totals/totals_format.hpp"

namespace fifomux {

/// Pushes running totals, so that a receiver's queries answer as if it had scraped them. Beside the
/// reading for each point, a series gets one for its start, some while it is idle, and one for its
/// end. Each is later than the one before.
class TotalsEncoder final : public Encoder, private SeriesStore::Listener {
 public:
  using Clock = std::function<Moment()>;

  TotalsEncoder(std::unique_ptr<TotalsFormat> format, RecordReceiver& out, Ledger& ledger,
                Clock clock, TotalsSettings settings);

  void configure(const TotalsSettings& settings) override;
  [[nodiscard]] bool needs_survey(const ClosedWindow& window) const override {
    return window.has_histograms();
  }
  void survey(const ClosedWindow& /*window*/, std::span<const Point> points) override {
    store_.survey(points);
  }
  void send(const ClosedWindow& window, std::span<const Point> points) override;
  void end_window() override { store_.end_window(clock_().steady); }
  void forget(const ClosedWindow& window, std::span<const SeriesId> series) override {
    store_.forget(window.catalog(), series);
  }
  Instant advance(Backlog backlog) override;
  void set_ending(bool is_ending) override;
  [[nodiscard]] bool has_series_to_end() const override { return phase_ == Phase::kEnding; }

 private:
  enum class Phase : std::uint8_t { kRunning, kEnding, kEnded };

  bool adding(StoredSeries& series) override;
  void added(StoredSeries& series, std::uint32_t points) override;

  [[nodiscard]] Bytes size_of(const StoredSeries& series) const;
  [[nodiscard]] bool has_new_form(const StoredSeries& series) const;
  [[nodiscard]] bool has_ended(const StoredSeries& series, Instant now) const;
  bool end_or_repeat(StoredSeries& series, Moment now, Backlog backlog);
  void push(StoredSeries& series, WallTime time, Reading::Kind kind, std::uint32_t points = 0);

  std::unique_ptr<TotalsFormat> format_;
  RecordReceiver& out_;
  Clock clock_;
  SeriesStore store_;
  Duration repeat_;
  Phase phase_ = Phase::kRunning;
  SeriesIndex::Cursor cursor_;
  Instant next_step_;
  Bytes pushed_in_step_ = 0;
};

}  // namespace fifomux
