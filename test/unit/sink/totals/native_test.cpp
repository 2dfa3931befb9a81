#include "sink/totals/native.hpp"

#include <fmt/ranges.h>

#include "unit/support/catch.hpp"

namespace fifomux::test {
namespace {

/// Each side is its first index and its counts.
std::string native_text(const std::vector<Bucket>& buckets, double factor = 1) {
  NativeScale scale(factor);
  Histogram histogram;
  for (const Bucket& bucket : buckets) {
    scale.learn(bucket);
    histogram.add(bucket);
  }
  if (!scale.fits()) return "classic";
  const NativeBuckets native = scale.buckets_of(histogram);
  return fmt::format("{}{} {}:{} {}{}", native.negative.first, native.negative.counts,
                     native.zero_threshold, native.zero_count, native.positive.first,
                     native.positive.counts);
}

}  // namespace

TEST_CASE("a doubling goes to the native bucket that ends at the next power of two") {
  CHECK(native_text({}) == "0[] 0:0 0[]");
  CHECK(native_text({{512, 1023, 10}, {4096, 8191, 5}}) == "0[] 0:0 10[10, 0, 0, 5]");
  CHECK(native_text({{0, 0, 7}, {1, 1, 2}, {2, 3, 1}}) == "0[] 0:7 1[2, 1]");
  CHECK(native_text({{-15, -8, 4}, {-3, -2, 3}, {-1, -1, 2}}) == "1[2, 3, 0, 4] 0:0 0[]");
  CHECK(native_text({{std::int64_t{1} << 62, Bucket::kNoHigh, 1}}) == "0[] 0:0 63[1]");
  CHECK(native_text({{2, 63, 0}, {64, 127, 1}}) == "0[] 0:0 7[1]");
}

TEST_CASE("bcc's first row is a zero bucket that reaches to 1") {
  CHECK(native_text({{0, 1, 7}, {2, 3, 1}}) == "0[] 1:7 2[1]");
  // Counts would move from one bucket to the other.
  CHECK(native_text({{1, 1, 2}, {0, 1, 7}}) == "classic");
}

TEST_CASE("the parts of a doubling are merged") {
  CHECK(native_text({{2, 2, 1}, {3, 3, 2}, {8, 9, 3}, {14, 15, 4}, {20, 23, 5}}) ==
        "0[] 0:0 2[3, 0, 7, 5]");
}

TEST_CASE("only a scale that is a power of two keeps the native form") {
  CHECK(native_text({{0, 1, 7}, {2, 3, 1}}, 512) == "0[] 512:7 11[1]");
  CHECK(native_text({{2, 3, 1}}, 1.0 / 1024) == "0[] 0:0 -8[1]");
  CHECK(native_text({{2, 3, 1}}, 0.001) == "classic");
}

TEST_CASE("other histograms have no native form") {
  const auto buckets = GENERATE(Catch::Generators::values<std::vector<Bucket>>({
      {{0, 0, 1}, {1, 1, 1}, {2, 2, 1}},
      {{0, 1, 1}, {2, 3, 1}, {4, 5, 1}},
      {{0, 1023, 1}},
      {{20, 29, 1}},
      {{1024, 2047, 1}, {2048, 3071, 1}},
      {{9, 9, 1}, {10, 19, 1}},
      {{9, 9, 1}, {16, 31, 1}},
      {{6, 9, 1}},
      {{-1, 0, 1}},
      {{Bucket::kNoLow, -1, 1}, {2, 3, 1}},
      {{1024, Bucket::kNoHigh, 1}},
      {{Bucket::kNoLow, Bucket::kNoHigh, 1}},
      {{2, 3, INT64_MAX}, {4, 7, 1}},
  }));
  CHECK(native_text(buckets) == "classic");
}

}  // namespace fifomux::test
