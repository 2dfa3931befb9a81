#include "aggregate/samples.hpp"

#include <algorithm>
#include <cmath>

namespace fifomux {
namespace {

using Kind = Statistic::Kind;

// Each bin of the sketch is 2% wider than the last, so its middle is within 1% of all it holds.
constexpr double kBinRatio = 1.02;
// Bins either side of 1, which reach from about 1e-26 to 1e26.
constexpr int kBinsEachWay = 3000;

int bin_of(double value) {
  if (value == 0) return 0;
  const double exponent = std::ceil(std::log(std::abs(value)) / std::log(kBinRatio));
  const int bin = static_cast<int>(std::clamp<double>(exponent, -kBinsEachWay, kBinsEachWay));
  return (bin + kBinsEachWay + 1) * (value < 0 ? -1 : 1);
}

double middle_of(int bin) {
  if (bin == 0) return 0;
  const double top = std::pow(kBinRatio, std::abs(bin) - kBinsEachWay - 1);
  return std::copysign(2 * top / (kBinRatio + 1), bin);
}

}  // namespace

void Samples::add(std::uint32_t block, const Number& value, bool keep) {
  if (open_ && open_->block == block) {
    last_ += value;
    return;
  }
  finish();
  open_ = Sample{block, 0};
  last_ = value;
  keep_ = keep;
}

void Samples::finish() {
  if (!open_) return;
  const Sample sample{open_->block, last_.to_double()};
  open_.reset();
  if (count_ == 0 || last_ < min_) min_ = last_;
  if (count_ == 0 || last_ > max_) max_ = last_;
  ++count_;
  if (!keep_) return;
  if (count_ <= kMostKept) return kept_.push_back(sample);
  for (const Sample& earlier : kept_) sketch(earlier.value);
  kept_.clear();
  sketch(sample.value);
}

void Samples::sketch(double value) { ++sketch_[bin_of(value)]; }

void Samples::clear() {
  open_.reset();
  count_ = 0;
  kept_.clear();
  sketch_.clear();
}

std::optional<std::span<const Samples::Sample>> Samples::kept() const {
  if (kept_.size() != count_) return std::nullopt;
  return kept_;
}

/// By nearest rank: the least value that `percent` of all do not exceed.
double Samples::percentile(double percent) {
  // 99.9% of 1000 comes out a hair above 999.
  constexpr double kRounding = 1e-9;
  const double exact = std::ceil(percent * static_cast<double>(count_) / 100 - kRounding);
  auto rank = static_cast<std::uint64_t>(std::max(exact, 1.0));
  if (!kept_.empty()) {
    const auto nth = kept_.begin() + static_cast<std::ptrdiff_t>(rank - 1);
    std::ranges::nth_element(kept_, nth, {}, &Sample::value);
    return nth->value;
  }
  for (const auto& [bin, count] : sketch_) {
    if (rank <= count) return std::clamp(middle_of(bin), min_.to_double(), max_.to_double());
    rank -= count;
  }
  return max_.to_double();
}

std::optional<Number> Samples::statistic(Statistic statistic, const Number& sum) {
  if (count_ == 0) return std::nullopt;
  switch (statistic.kind) {
    case Kind::kMean: return sum.over(static_cast<double>(count_));
    case Kind::kMin: return min_;
    case Kind::kMax: return max_;
    case Kind::kLast: return last_;
    case Kind::kCount: return Number(count_);
    case Kind::kPercentile: return Number::real(percentile(statistic.percent));
    default: return std::nullopt;
  }
}

}  // namespace fifomux
