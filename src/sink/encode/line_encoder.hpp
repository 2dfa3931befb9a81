#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/hash.hpp"
#include "sink/encode/line_format.hpp"
#include "sink/encode/series_names.hpp"
#include "sink/encoder.hpp"
#include "sink/ledger.hpp"
#include "sink/records.hpp"

namespace fifomux {

/// Writes points as lines, a record each, by copying the text of their series around their values.
class LineEncoder final : public Encoder {
 public:
  /// Points that cannot be sent are counted in `ledger`.
  LineEncoder(std::shared_ptr<const LineFormat> format, RecordReceiver& out, Ledger& ledger)
      : format_(std::move(format)), out_(out), ledger_(ledger), names_(*format_, ledger.name()) {}

  std::size_t introduce(const ClosedWindow& window, std::span<const SeriesId> series) override;
  [[nodiscard]] bool needs_survey(const ClosedWindow& /*window*/) const override {
    return texts_->has_twins();
  }
  /// Merges the points of twins.
  void survey(const ClosedWindow& window, std::span<const Point> points) override;
  void send(const ClosedWindow& window, std::span<const Point> points) override;
  void end_window() override;
  void forget(const ClosedWindow& window, std::span<const SeriesId> series) override;

 private:
  /// A quantity whose points are one line each, all with the same suffix.
  struct LineKind {
    const Quantity* quantity;
    PaddedText suffix;
  };

  [[nodiscard]] std::string_view after_value() const { return after_value_.view(); }
  template <bool HasSuffixes>
  std::size_t write_run_with(std::span<const Point> points, Records& out) const;
  std::size_t write_run(std::span<const Point> points, Records& out) const;
  void write_lines(const ClosedWindow& window, std::span<const Point> points, Records& out);
  void write_distribution(const ClosedWindow& window, const Point& point, Records& out);
  bool route_point(const Point& point, const ClosedWindow& window);
  const Point* next_twin();
  SeriesText whole_text(const Point& point);

  std::shared_ptr<const LineFormat> format_;
  RecordReceiver& out_;
  Ledger& ledger_;
  SeriesNames names_;

  // Of the current window.
  TextCache* texts_ = nullptr;
  PaddedText after_value_;
  std::vector<LineKind> line_kinds_;
  std::string whole_text_;
  std::vector<Point> distributions_;
  /// One for each point of a twin, in order. The first of a name has the sum, and the rest nothing.
  std::deque<std::optional<Point>> twins_;
  std::size_t next_twin_ = 0;
  std::unordered_map<std::string, Point*, TextHash> first_twins_;
};

}  // namespace fifomux
