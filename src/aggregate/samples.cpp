#include "aggregate/samples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace fifomux {
namespace {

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

std::uint64_t nearest_rank(double percent, std::uint64_t count) {
  // 99.9% of 1000 comes out a hair above 999.
  constexpr double kRounding = 1e-9;
  const double exact = std::ceil(percent * static_cast<double>(count) / 100 - kRounding);
  return static_cast<std::uint64_t>(std::max(exact, 1.0));
}

std::optional<Number> Samples::merge(std::uint32_t block, const Number& value, double weight,
                                     Merge how, Need need) {
  if (!is_open_ || block_ != block) {
    add(block, value, need);
    weight_ = weight;
    return std::nullopt;
  }
  Number sum = last_;
  sum += value;
  weight_ += weight;
  if (how != Merge::kMean) {
    last_ = how == Merge::kLeast ? std::min(last_, value) : std::max(last_, value);
  } else if (weight > 0 && value != last_) {
    const double step = (value.to_double() - last_.to_double()) * weight / weight_;
    last_ = Number::real(last_.to_double() + step);
  }
  return sum -= last_;
}

void Samples::finish() {
  if (!is_open_) return;
  is_open_ = false;
  const bool is_first = count_++ == 0;
  if (need_ == Need::kCount) return;
  if (is_first || last_ < min_) min_ = last_;
  if (is_first || last_ > max_) max_ = last_;
  if (need_ == Need::kEveryValue) keep({block_, last_.to_double()});
}

void Samples::keep(Sample sample) {
  if (count_ <= kMostKept) return kept_.push_back(sample);
  if (!sketch_) sketch_ = std::make_unique<Sketch>();
  for (const Sample& earlier : std::exchange(kept_, {})) ++(*sketch_)[bin_of(earlier.value)];
  ++(*sketch_)[bin_of(sample.value)];
}

std::optional<std::span<const Samples::Sample>> Samples::kept() const {
  if (kept_.size() != count_) return std::nullopt;
  return kept_;
}

Bytes Samples::memory() const {
  constexpr Bytes kPerBin = 48;
  return sizeof *this + kept_.capacity() * sizeof(Sample) +
         (sketch_ ? sketch_->size() * kPerBin : 0);
}

double Samples::percentile(double percent) const {
  std::uint64_t rank = nearest_rank(percent, count_);
  if (!sketch_) {
    std::array<double, kMostKept> values;
    auto* const end = std::ranges::transform(kept_, values.begin(), &Sample::value).out;
    std::nth_element(values.begin(), values.begin() + (rank - 1), end);
    return values[rank - 1];
  }
  for (const auto& [bin, count] : *sketch_) {
    if (rank <= count) return std::clamp(middle_of(bin), min_.to_double(), max_.to_double());
    rank -= count;
  }
  return max_.to_double();
}

}  // namespace fifomux
