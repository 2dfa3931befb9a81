#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/samples.hpp"
#include "metric/blocks.hpp"
#include "metric/hash.hpp"
#include "metric/histogram.hpp"

namespace fifomux {

using SeriesId = std::uint32_t;
using MeasureId = std::uint16_t;
inline constexpr SeriesId kNoSeries = UINT32_MAX;

/// A value or a histogram, whichever the measure has.
struct Amount {
  Number value;
  Histogram histogram;
};

/// What --cumulative remembers of a key.
struct Baseline {
  Amount previous;
  Amount current;
  std::uint32_t previous_block = 0;  // 0 if there is none
  std::uint32_t current_block = 0;
};

/// One key of one measure, as the tracer wrote it, in one cache line.
///
/// A key that is legal as it stands is its own series. Any other is an alias: it keeps its own
/// baseline, and adds into the series of its legal name, or into `_other`.
struct alignas(64) Series {
  enum class Role : std::uint8_t { kSeries, kAlias, kCapped, kRemainder };

  /// All that a plain sum of integers does without.
  struct Extra {
    Number other_sum;
    std::string path;
    std::string tags;
    Histogram histogram;
    std::unique_ptr<Samples> samples;
    std::unique_ptr<Baseline> baseline;
  };

  Digest digest;
  std::uint32_t key_size = 0;
  MeasureId measure = 0;
  bool direct = false;  // a row needs only to be added to the sum
  bool in_window = false;
  std::int64_t small_sum = 0;
  std::unique_ptr<char[]> long_key;  // NOLINT(modernize-avoid-c-arrays): a string would not fit
  std::unique_ptr<Extra> extra_if_any;
  SeriesId target = kNoSeries;
  std::uint32_t last_window = 0;
  std::uint32_t last_second = 0;  // at which it was sent
  Role role = Role::kSeries;
  bool plain_name = true;  // the key is the path, and there are no tags

  /// At least Digest::kExact bytes can be read from its start.
  [[nodiscard]] std::string_view key() const {
    return {long_key ? long_key.get() : reinterpret_cast<const char*>(&digest), key_size};
  }
  [[nodiscard]] bool has_key(std::string_view text, Digest words, MeasureId of) const {
    return digest == words && key_size == text.size() && measure == of &&
           (text.size() <= Digest::kExact || key() == text);
  }

  Extra& extra() {
    if (!extra_if_any) extra_if_any = std::make_unique<Extra>();
    return *extra_if_any;
  }
  [[nodiscard]] Number sum() const {
    Number total(small_sum);
    if (extra_if_any) total += extra_if_any->other_sum;
    return total;
  }
  /// Returns false, and adds nothing, if the sum would pass 64 bits.
  bool add_small(std::int64_t value) {
    std::int64_t total = 0;
    if (__builtin_add_overflow(small_sum, value, &total)) {
      [[unlikely]] return false;
    }
    small_sum = total;
    return true;
  }
  void add(const Number& value) {
    if (!value.fits_int64() || !add_small(static_cast<std::int64_t>(value.integer()))) {
      extra().other_sum += value;
    }
  }
};
static_assert(sizeof(Series) == 64);

/// A flat hash table of series, which keeps them in the order they came.
class SeriesTable {
 public:
  [[nodiscard]] SeriesId find(std::string_view key, MeasureId measure) const {
    return find(key, Digest::of(key), measure);
  }
  [[nodiscard]] SeriesId find(std::string_view key, Digest words, MeasureId measure) const;

  /// For each row of the unnamed value, the series at which find() would look first, if any. They
  /// are fetched into the cache side by side, rather than each in its turn.
  void guess(std::span<const Row> rows, std::span<SeriesId> ids) const;

  /// The key must be new. References to other series, and to their keys, dangle after this.
  SeriesId insert(std::string_view key, MeasureId measure);

  /// Removes the series that are not `kept`, and renumbers the rest and their targets.
  void keep_only(const std::vector<bool>& kept);

  Series& operator[](SeriesId id) { return series_[id]; }
  [[nodiscard]] std::span<Series> all() { return series_; }

 private:
  [[nodiscard]] std::size_t home_of(Digest words, std::size_t size, MeasureId measure) const {
    return hash(words, size | std::uint64_t{measure} << 32, seed_) & mask_;
  }
  void place(SeriesId id);
  void rebuild();

  std::uint64_t seed_ = process_seed();
  std::vector<Series> series_;
  std::vector<SeriesId> slots_ = std::vector<SeriesId>(1, kNoSeries);
  std::size_t mask_ = 0;
};

}  // namespace fifomux
