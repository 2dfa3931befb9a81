#include "aggregate/window/window.hpp"

#include <algorithm>

namespace fifomux {
namespace {

/// The upper bounds that a rule's `buckets` gives to this measure's histograms, if any.
std::vector<std::int64_t> highs_of(const Measure& measure) {
  std::vector<std::int64_t> highs;
  for (const Quantity& quantity : measure.quantities) {
    if (!quantity.metadata) continue;
    for (const double bound : quantity.metadata->bounds) {
      highs.push_back(highest_within(bound, quantity.scale));
    }
  }
  return highs;
}

}  // namespace

void Window::take(Window& other, Slot slot, Series& series) {
  const Slot own = enter(other.series_[slot], series);
  add(own, other.sum(slot));
  if (slot < other.samples_.size()) samples(own) = std::move(other.samples_[slot]);
  if (slot < other.observations_.size()) observations(own) = std::move(other.observations_[slot]);
  if (slot < other.histograms_.size()) histogram(own) = std::move(other.histograms_[slot]);
}

void Window::finish_samples() {
  for (Samples& samples : samples_) samples.finish();
}

void Window::build_histograms(const Catalog& catalog) {
  for (Slot slot = 0; slot < observations_.size(); ++slot) {
    if (observations_[slot].count() == 0) continue;
    const Measure& measure = catalog.measure_of(series_[slot]);
    histogram(slot) = observations_[slot].histogram(highs_of(measure));
    histogram(slot).set_sum(sum(slot));
  }
  for (Slot slot = 0; slot < histograms_.size(); ++slot) {
    if (const Number* total = histograms_[slot].sum()) {
      histograms_[slot].set_sum(total->times(catalog.measure_of(series_[slot]).scale));
    }
  }
}

Bytes Window::memory() const {
  Bytes total = series_.capacity() * sizeof(SeriesId) +
                small_sums_.capacity() * sizeof(std::int64_t) +
                other_sums_.capacity() * sizeof(Number);
  // A sketch takes about as much as the values that it has replaced.
  for (const Samples& each : samples_) {
    total +=
        sizeof each + std::min<Bytes>(each.count(), Samples::kMostKept) * sizeof(Samples::Sample);
  }
  for (const Observations& each : observations_) {
    total += sizeof each + std::min<Bytes>(each.count(), Observations::kMostKept) * sizeof(double);
  }
  for (const Histogram& each : histograms_) total += sizeof each + each.buckets().size_bytes();
  return total;
}

}  // namespace fifomux
