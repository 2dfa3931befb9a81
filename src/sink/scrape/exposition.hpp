#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "sink/totals/series_store.hpp"

namespace fifomux {

/// Writes a store's series in Prometheus's text format, or in its protobuf format.
class Exposition final : private TotalsNaming, private SeriesStore::Listener {
 public:
  using Start = ScrapeSettings::Start;

  Exposition(Ledger& ledger, StoreSettings settings, Start start)
      : ledger_(ledger), store_(*this, *this, ledger, settings), start_(start) {}

  void configure(StoreSettings settings, Start start) {
    store_.configure(settings);
    start_ = start;
  }

  SeriesStore& store() { return store_; }
  /// Removes some of the series that have expired. Returns false once it has seen them all.
  bool expire(Instant now);

  /// How far a scrape has got.
  struct Progress {
    bool is_recorded = true;  // false for HEAD, whose client sees no values
    bool is_protobuf = false;
    SeriesIndex::Cursor cursor;
    std::string heading;  // the last family whose heading was written
    /// The unwritten lines of a histogram. It is read at one moment, but may be too long for one
    /// step.
    std::string bucket_start;
    std::deque<std::string> bucket_ends;
    std::string ending;
  };
  /// Appends about `enough` bytes. Returns false once there is no more.
  bool write(Progress& progress, std::size_t enough, Instant now, std::string& out);

 private:
  [[nodiscard]] std::string encode_labels(std::span<const Tag> labels,
                                          MetricType type) const override;
  void beginning_tick(StoredSeries& series, Duration period, Instant now) override;
  void added(StoredSeries& series, std::uint32_t points) override;

  Ledger& ledger_;
  SeriesStore store_;
  Start start_;
  bool has_been_scraped_ = false;
  SeriesIndex::Cursor expiry_;
};

}  // namespace fifomux
