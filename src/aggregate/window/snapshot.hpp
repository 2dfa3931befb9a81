#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "aggregate/window/window.hpp"

namespace fifomux {

/// The ratios and means of a window that has closed: a join of two measures on their keys.
class Quotients {
 public:
  Quotients() = default;
  Quotients(const Window& window, const Catalog& catalog);

  /// For a slot, and the index of a quantity of its measure. Nothing if an operand is absent or
  /// the divisor is zero.
  [[nodiscard]] const std::optional<Number>& at(Window::Slot slot, std::size_t quantity) const {
    return columns_[quantity][slot];
  }
  [[nodiscard]] std::size_t count() const { return columns_.size(); }

 private:
  std::vector<std::vector<std::optional<Number>>> columns_;
};

/// A window as it was when it closed, and the making of points from it.
class Snapshot final : public ClosedWindow {
 public:
  struct Contents {
    Window window;
    Window::Slot first_zero = 0;   // the slots from here on are of series that were absent,
    Window::Slot first_stack = 0;  // and from here on the sums of whole stacks
    Quotients quotients;
    Timestamp time;
    std::optional<std::chrono::duration<double>> span;  // over which rates are taken
    Freshness freshness;
    std::vector<SeriesId> forgotten;
  };

  Snapshot(std::shared_ptr<Catalog> catalog, Contents contents)
      : catalog_(std::move(catalog)), contents_(std::move(contents)) {}
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot() override { catalog_->table.free(contents_.forgotten); }

  [[nodiscard]] std::shared_ptr<const SeriesCatalog> catalog() const override { return catalog_; }
  [[nodiscard]] Timestamp time() const override { return contents_.time; }
  [[nodiscard]] Freshness freshness() const override { return contents_.freshness; }
  [[nodiscard]] std::span<const SeriesId> series() const override {
    return contents_.window.series();
  }
  std::size_t make_points(std::size_t first, std::size_t count, std::vector<Point>& points,
                          std::size_t enough) const override;
  [[nodiscard]] std::span<const SeriesId> forgotten() const override { return contents_.forgotten; }
  [[nodiscard]] bool has_stacks() const override {
    return contents_.first_stack < contents_.window.size();
  }
  [[nodiscard]] bool has_histograms() const override {
    return contents_.window.find_histogram(0) != nullptr;
  }
  [[nodiscard]] Bytes memory() const override;

 private:
  template <typename Use>
  void with_formula(const Measure& measure, std::size_t quantity, Use use) const;
  void add_number_points(Window::Slot first, Window::Slot end, const Measure& measure,
                         std::vector<Point>& points) const;
  void add_zeros(Window::Slot slot, std::vector<Point>& points) const;
  void add_stack_point(Window::Slot slot, std::vector<Point>& points) const;
  void add_histogram_points(Window::Slot slot, const Measure& measure,
                            std::vector<Point>& points) const;

  std::shared_ptr<Catalog> catalog_;
  Contents contents_;
};

}  // namespace fifomux
