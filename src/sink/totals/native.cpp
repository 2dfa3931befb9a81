#include "sink/totals/native.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

namespace fifomux {
namespace {

std::uint64_t magnitude(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return value < 0 ? -bits : bits;
}

void count_in(NativeBuckets::Side& side, int index, std::int64_t count) {
  if (side.counts.empty()) side.first = index;
  if (index < side.first) {
    const int more = std::exchange(side.first, index) - index;
    side.counts.insert(side.counts.begin(), static_cast<std::size_t>(more), 0);
  }
  const auto place = static_cast<std::size_t>(index - side.first);
  side.counts.resize(std::max(side.counts.size(), place + 1));
  side.counts[place] += count;
}

}  // namespace

NativeScale::NativeScale(double factor)
    : shift_(std::ilogb(factor)), has_misfit_(factor != std::ldexp(1.0, shift_)) {}

void NativeScale::learn(const Bucket& bucket) {
  // The bounds of an empty bucket may be a guess.
  if (bucket.count <= 0 || has_misfit_) return;
  // Native counts have 63 bits, and one that wrapped would spoil a whole scrape.
  total_ += bucket.count;
  has_misfit_ |= total_ > INT64_MAX;

  const bool is_first_row = bucket.low == 0 && bucket.high <= 1;
  if (bucket.high == 1) {
    has_misfit_ |= std::exchange(counts_1_as_zero_, is_first_row) == !is_first_row;
  }
  const std::uint64_t width =
      static_cast<std::uint64_t>(bucket.high) - static_cast<std::uint64_t>(bucket.low) + 1;
  const std::uint64_t nearest =
      is_first_row ? width : magnitude(bucket.high < 0 ? bucket.high : bucket.low);
  const bool has_zero = bucket.low <= 0 && bucket.high >= 0;
  if (has_zero != is_first_row || !std::has_single_bit(width) || nearest % width != 0) {
    has_misfit_ = true;
    return;
  }
  const std::uint64_t parts = std::bit_floor(nearest) / width;
  fewest_parts_ = std::max(fewest_parts_, parts);
  // A bucket of one value cannot be divided, however finely the others are.
  if (width > 1) most_parts_ = std::min(most_parts_, parts);
  widths_ |= width;
}

bool NativeScale::fits() const {
  const bool is_linear = fewest_parts_ > 1 && std::has_single_bit(widths_);
  return !has_misfit_ && fewest_parts_ <= most_parts_ && !is_linear;
}

NativeBuckets NativeScale::buckets_of(const Histogram& histogram) const {
  const std::int64_t last_zero = counts_1_as_zero_.value_or(false) ? 1 : 0;
  NativeBuckets native{.zero_threshold = std::ldexp(static_cast<double>(last_zero), shift_)};
  for (const Bucket& bucket : histogram.buckets()) {
    if (bucket.count == 0) continue;
    if (bucket.high >= 0 && bucket.high <= last_zero) {
      native.zero_count += static_cast<std::uint64_t>(bucket.count);
    } else {
      count_in(bucket.high < 0 ? native.negative : native.positive,
               static_cast<int>(std::bit_width(magnitude(bucket.high))) + shift_,
               static_cast<std::int64_t>(bucket.count));
    }
  }
  return native;
}

double native_sum(const Histogram& histogram) {
  return histogram.sum() != nullptr ? histogram.sum()->to_double() : 0;
}

#ifdef FIFOMUX_HAVE_PROTOZERO

void add_span(protozero::pbf_writer& histogram, protozero::pbf_tag_type field,
              const NativeBuckets::Side& side) {
  constexpr protozero::pbf_tag_type kOffset = 1, kLength = 2;
  {
    protozero::pbf_writer span(histogram, field);
    span.add_sint32(kOffset, side.first);
    span.add_uint64(kLength, side.counts.size());
  }
  protozero::packed_field_sint64 deltas(histogram, field + 1);
  for (std::int64_t before = 0; const std::int64_t count : side.counts) {
    deltas.add_element(count - std::exchange(before, count));
  }
}

void add_native_buckets(protozero::pbf_writer& histogram, const NativeFields& fields,
                        const NativeBuckets& buckets) {
  histogram.add_double(fields.zero_threshold, buckets.zero_threshold);
  histogram.add_uint64(fields.zero_count, buckets.zero_count);
  for (const auto& [field, side] : {std::tie(fields.negative_spans, buckets.negative),
                                    std::tie(fields.positive_spans, buckets.positive)}) {
    if (!side.counts.empty()) add_span(histogram, field, side);
  }
}

#endif

}  // namespace fifomux
