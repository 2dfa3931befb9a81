#include "aggregate/maths/samples.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <utility>

namespace fifomux {
namespace {

// A decade has a bin for each of 101 to 1000, times a power of ten.
constexpr int kBinsPerDecade = 900;
constexpr int kDecades = 40;
constexpr int kZeroBin = kDecades * kBinsPerDecade + 1;
// The bottom of each decade, from 1e-18.
constexpr auto kBottoms = [] {
  std::array<double, kDecades> bottoms{};
  long double power = 1e-18L;
  for (double& bottom : bottoms) bottom = static_cast<double>(std::exchange(power, power * 10));
  return bottoms;
}();

/// How many bins lie between zero and `size`, which is above it.
int bins_up_to(double size) {
  // 1233 / 4096 is the logarithm of 2, so this is the decade or the one after it.
  const int estimate = ((std::ilogb(size) + 1) * 1233 >> 12) + 18;
  auto decade = static_cast<std::size_t>(std::clamp(estimate, 0, kDecades - 1));
  if (decade > 0 && size <= kBottoms[decade]) --decade;
  // 0.07 over 0.0001 comes out a hair above 700.
  constexpr double kAlmostOne = 1 - 1e-9;
  const double digits = std::clamp(size / kBottoms[decade] * 100 + kAlmostOne, 101.0, 1000.0);
  return static_cast<int>(decade) * kBinsPerDecade + static_cast<int>(digits) - 100;
}

int bin_for(double value) {
  if (value == 0) return kZeroBin;
  return value > 0 ? kZeroBin + bins_up_to(value) : kZeroBin - bins_up_to(-value);
}

double value_of(int bin) {
  if (bin == kZeroBin) return 0;
  const int index = std::abs(bin - kZeroBin) - 1;
  const double bottom = kBottoms[static_cast<std::size_t>(index / kBinsPerDecade)];
  return std::copysign((index % kBinsPerDecade + 101) * bottom / 100, bin - kZeroBin);
}

// The buckets end at 0, and at 1, 2 and 5 times each power of ten.
constexpr auto kBounds = [] {
  std::array<std::int64_t, 1 + 3 * 19 + 1> bounds{0, 1, 2, 5};
  for (std::size_t index = 4; index + 1 < bounds.size(); ++index) {
    bounds[index] = bounds[index - 3] * 10;
  }
  bounds.back() = Bucket::kNoHigh;
  return bounds;
}();

std::size_t bucket_of(int bin) {
  if (bin <= kZeroBin) return 0;
  constexpr int kDecadeOfOneUnit = 12;
  const int index = bin - kZeroBin - 1;
  const int digits = index % kBinsPerDecade + 101;
  const int bucket = 2 + 3 * (index / kBinsPerDecade - kDecadeOfOneUnit) +
                     static_cast<int>(digits > 200) + static_cast<int>(digits > 500);
  return static_cast<std::size_t>(std::clamp<int>(bucket, 1, kBounds.size() - 1));
}

/// Which of `count` values, from 1, is the least that `percent` of them do not exceed.
std::uint64_t nearest_rank(double percent, std::uint64_t count) {
  // 99.9% of 1000 comes out a hair above 999.
  constexpr double kRounding = 1e-9;
  const double exact = std::ceil(percent * static_cast<double>(count) / 100 - kRounding);
  return static_cast<std::uint64_t>(std::max(exact, 1.0));
}

}  // namespace

void Sketch::count_in_bin(int bin, std::uint64_t count) {
  const int number = bin / kBinsPerPage;
  if (pages_.empty()) first_page_ = number;
  if (number < first_page_) {
    const int more = std::exchange(first_page_, number) - number;
    pages_.resize(pages_.size() + static_cast<std::size_t>(more));
    std::rotate(pages_.begin(), pages_.end() - more, pages_.end());
  }
  const auto index = static_cast<std::size_t>(number - first_page_);
  if (index >= pages_.size()) pages_.resize(index + 1);
  std::unique_ptr<Page>& page = pages_[index];
  if (!page) page = std::make_unique<Page>();
  (*page)[static_cast<std::size_t>(bin % kBinsPerPage)] += count;
}

template <typename Visit>
void Sketch::for_each_bin(Visit visit) const {
  for (int number = first_page_ - 1; const std::unique_ptr<Page>& page : pages_) {
    ++number;
    if (!page) continue;
    for (int bin = number * kBinsPerPage; const std::uint64_t count : *page) {
      if (count > 0) visit(bin, count);
      ++bin;
    }
  }
}

void Sketch::add(double value, std::uint64_t count) { count_in_bin(bin_for(value), count); }

void Sketch::add(const Sketch& other) {
  other.for_each_bin([this](int bin, std::uint64_t count) { count_in_bin(bin, count); });
}

double Sketch::percentile(double percent, std::uint64_t count) const {
  const std::uint64_t rank = nearest_rank(percent, count);
  int found = 0;
  std::uint64_t below = 0;
  for_each_bin([&](int bin, std::uint64_t in_bin) {
    if (std::exchange(below, below + in_bin) < rank) found = bin;
  });
  return value_of(found);
}

void Observations::stop_keeping() {
  for (const double value : std::exchange(kept_, {})) sketch_.add(value);
}

void Observations::add(double value) {
  min_ = count_ == 0 ? value : std::min(min_, value);
  max_ = count_ == 0 ? value : std::max(max_, value);
  last_ = value;
  if (++count_ <= kMostKept) return kept_.push_back(value);
  if (!kept_.empty()) stop_keeping();
  sketch_.add(value);
}

void Observations::add(const Observations& other) {
  for (const double value : other.kept_) add(value);
  if (other.count_ > 0) last_ = other.last_;
  if (other.sketch_.empty()) return;
  stop_keeping();
  sketch_.add(other.sketch_);
  min_ = count_ == 0 ? other.min_ : std::min(min_, other.min_);
  max_ = count_ == 0 ? other.max_ : std::max(max_, other.max_);
  count_ += other.count_;
}

double Observations::percentile(double percent) const {
  if (!sketch_.empty()) return std::clamp(sketch_.percentile(percent, count_), min_, max_);
  // They may be reordered in place, which also makes the next call faster.
  const auto nth = kept_.begin() + static_cast<std::ptrdiff_t>(nearest_rank(percent, count_) - 1);
  std::nth_element(kept_.begin(), nth, kept_.end());
  return *nth;
}

Histogram Observations::histogram(std::span<const std::int64_t> highs) const {
  const std::span<const std::int64_t> bounds = highs.empty() ? kBounds : highs;
  boost::container::small_vector<std::uint64_t, kBounds.size() + 1> counts(bounds.size() + 1);
  const auto among_highs = [=](double value) {
    const std::int64_t units = -highest_within(-value, kBoundUnit);
    return static_cast<std::size_t>(std::ranges::lower_bound(highs, units) - highs.begin());
  };
  for (const double value : kept_) {
    ++counts[highs.empty() ? bucket_of(bin_for(value)) : among_highs(value)];
  }
  sketch_.for_each_bin([&](int bin, std::uint64_t count) {
    counts[highs.empty() ? bucket_of(bin) : among_highs(value_of(bin))] += count;
  });
  Histogram histogram;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    if (counts[index] == 0) continue;
    histogram.add({index == 0 ? Bucket::kNoLow : bounds[index - 1] + 1,
                   index < bounds.size() ? bounds[index] : Bucket::kNoHigh, counts[index]});
  }
  return histogram;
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
  for (const Sample& earlier : std::exchange(kept_, {})) sketch_->add(earlier.value);
  sketch_->add(sample.value);
}

std::optional<std::span<const Samples::Sample>> Samples::kept() const {
  if (kept_.size() != count_) return std::nullopt;
  return kept_;
}

double Samples::percentile(double percent) const {
  if (sketch_) {
    return std::clamp(sketch_->percentile(percent, count_), min_.to_double(), max_.to_double());
  }
  const std::uint64_t rank = nearest_rank(percent, count_);
  std::array<double, kMostKept> values;
  auto* const end = std::ranges::transform(kept_, values.begin(), &Sample::value).out;
  std::nth_element(values.begin(), values.begin() + (rank - 1), end);
  return values[rank - 1];
}

void Samples::persist(Archive& archive) {
  archive(min_, max_, last_, count_, weight_, block_, is_open_, need_, kept_);
  archive.is_of_release_2() ? Release2::load(archive, *this) : archive(sketch_);
}

}  // namespace fifomux
