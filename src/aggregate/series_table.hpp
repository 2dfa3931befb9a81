#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/samples.hpp"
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

/// One key of one measure, as the tracer wrote it.
///
/// A key that is legal as it stands is its own series. Any other is an alias: it keeps its own
/// baseline, and adds into the series of its legal name, or into `_other`.
struct Series {
  enum class Role : std::uint8_t { kSeries, kAlias, kCapped, kRemainder };

  // What the fast path touches comes first.
  Digest digest;
  std::uint32_t key_size = 0;
  MeasureId measure = 0;
  bool direct = false;  // a row needs only to be added to `sum`
  bool in_window = false;
  Int128 integer_sum = 0;

  std::string key;
  SeriesId target = kNoSeries;
  std::uint32_t last_window = 0;
  std::uint32_t last_second = 0;  // at which it was sent
  Role role = Role::kSeries;
  bool plain_name = true;  // the key is the path, and there are no tags

  /// All that a plain sum of integers does without.
  struct Extra {
    Number other_sum;
    std::string path;
    std::string tags;
    Histogram histogram;
    std::unique_ptr<Samples> samples;
    std::unique_ptr<Baseline> baseline;
  };
  std::unique_ptr<Extra> extra_if_any;

  Extra& extra() {
    if (!extra_if_any) extra_if_any = std::make_unique<Extra>();
    return *extra_if_any;
  }
  [[nodiscard]] Number sum() const {
    Number total(integer_sum);
    if (extra_if_any) total += extra_if_any->other_sum;
    return total;
  }
  void add(const Number& value) {
    if (value.fits_int64()) {
      integer_sum += value.integer();
    } else {
      extra().other_sum += value;
    }
  }
};

/// A flat hash table of series, which keeps them in the order they came.
class SeriesTable {
 public:
  [[nodiscard]] SeriesId find(std::string_view key, MeasureId measure) const {
    const Digest words = digest(key, seed_);
    const std::uint64_t code = code_of(words, key.size(), measure);
    for (std::size_t at = code & mask_;; at = (at + 1) & mask_) {
      const Slot slot = slots_[at];
      if (slot.id == kNoSeries) return kNoSeries;
      if (slot.check != check_of(code)) continue;
      const Series& series = series_[slot.id];
      if (series.digest == words && series.key_size == key.size() && series.measure == measure &&
          (key.size() <= Digest::kExact || series.key == key)) [[likely]] {
        return slot.id;
      }
    }
  }

  /// The key must be new. References to other series dangle after this.
  SeriesId insert(std::string_view key, MeasureId measure);

  /// Removes the series that are not `kept`, and renumbers the rest and their targets.
  void keep_only(const std::vector<bool>& kept);

  Series& operator[](SeriesId id) { return series_[id]; }
  [[nodiscard]] std::span<Series> all() { return series_; }

 private:
  struct Slot {
    std::uint32_t check = 0;  // more of the hash, to spare a look at the wrong series
    SeriesId id = kNoSeries;
  };

  [[nodiscard]] std::uint64_t code_of(Digest words, std::size_t size, MeasureId measure) const {
    return hash(words, size | std::uint64_t{measure} << 32, seed_);
  }
  static std::uint32_t check_of(std::uint64_t code) {
    return static_cast<std::uint32_t>(code >> 32);
  }
  void place(SeriesId id);
  void rebuild();

  std::uint64_t seed_ = process_seed();
  std::vector<Series> series_;
  std::vector<Slot> slots_{1};
  std::size_t mask_ = 0;
};

}  // namespace fifomux
