#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "metric/histogram.hpp"

#ifdef FIFOMUX_HAVE_PROTOZERO
#include <protozero/pbf_writer.hpp>
#endif

namespace fifomux {

/// A histogram as Prometheus's schema 0 has it, which is OTLP's scale 0.
struct NativeBuckets {
  /// The values of one sign, by their size. Bucket i goes from 2^(i-1) to 2^i.
  struct Side {
    int first = 0;
    std::vector<std::int64_t> counts;
  };

  double zero_threshold = 0;
  std::uint64_t zero_count = 0;
  Side negative;
  Side positive;
};

/// Finds out whether the histograms of one metric have a native form, and gives them that form.
/// They have if each bucket is a whole doubling, or if each doubling is divided alike, as by
/// bpftrace's hist(x, k).
class NativeScale {
 public:
  /// `factor` multiplies the bounds.
  explicit NativeScale(double factor);

  void learn(const Bucket& bucket);
  /// As far as the buckets so far can tell.
  [[nodiscard]] bool fits() const;
  /// For a histogram whose buckets were learnt while it fitted. Only their upper bounds are read.
  [[nodiscard]] NativeBuckets buckets_of(const Histogram& histogram) const;

 private:
  int shift_;
  bool has_misfit_;
  // Into how many buckets a doubling may be divided.
  std::uint64_t fewest_parts_ = 1;
  std::uint64_t most_parts_ = UINT64_MAX;
  std::uint64_t widths_ = 0;              // a bit for each
  std::optional<bool> counts_1_as_zero_;  // bcc's first row has both 0 and 1
  Int128 total_ = 0;
};

/// Prometheus's native form has no way to say that the sum is unknown, and then gets 0. With a NaN,
/// Prometheus 3.5 takes every quantile from the last bucket, or from far beyond it.
double native_sum(const Histogram& histogram);

#ifdef FIFOMUX_HAVE_PROTOZERO

/// Remote-write and a scrape have the same fields for the buckets, under different numbers.
struct NativeFields {
  protozero::pbf_tag_type zero_threshold;
  protozero::pbf_tag_type zero_count;
  // The deltas of each side are in the field after its spans.
  protozero::pbf_tag_type negative_spans;
  protozero::pbf_tag_type positive_spans;
};
void add_native_buckets(protozero::pbf_writer& histogram, const NativeFields& fields,
                        const NativeBuckets& buckets);
void add_span(protozero::pbf_writer& histogram, protozero::pbf_tag_type field,
              const NativeBuckets::Side& side);

#endif

}  // namespace fifomux
