#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "aggregate/measure.hpp"
#include "metric/blocks.hpp"
#include "metric/point.hpp"

namespace fifomux {

/// One key of one measure, as the tracer wrote it, in one cache line.
///
/// A key that is a legal name is its own series. Any other is an alias: it keeps its own running
/// total, and adds into the series of its legal name, or into `_other`.
struct alignas(64) Series {
  enum class Role : std::uint8_t {
    kSeries,
    kAlias,
    kCapped,  // an alias of `_other`, for want of room
    // These two are made up, and no key of the tracer's finds them.
    kOther,
    kOtherStacks,
  };
  enum class State : std::uint8_t {
    kLive,
    kForgotten,  // but a closed window may still need its name
    kFree,
  };

  [[nodiscard]] Key key() const {
    return Key::from_bytes(
        {long_key ? long_key.get() : reinterpret_cast<const char*>(&digest), key_size});
  }
  [[nodiscard]] bool is_made_up() const { return role >= Role::kOther; }

  ShortText digest{};                // see HashedKey
  std::unique_ptr<char[]> long_key;  // NOLINT(modernize-avoid-c-arrays): a string would not fit
  std::uint32_t key_size = 0;
  MeasureId measure = 0;
  Role role = Role::kSeries;
  State state = State::kLive;
  std::uint8_t parts : 7 = 0;  // of the key, but no more than kMostParts
  bool has_baseline : 1 = false;
  SeriesId target = kNoSeries;    // the series that its rows add into
  std::uint32_t slot = 0;         // its place in the open window, if it is in that
  std::uint32_t last_window = 0;  // in which it was seen
  std::uint32_t last_second = 0;  // at which it was sent

  static constexpr std::size_t kMostParts = 32;
};
static_assert(sizeof(Series) == 64);

/// Where a row goes.
struct Place {
  SeriesId key = kNoSeries;     // none if there was no room to remember the key
  SeriesId series = kNoSeries;  // none if the row is to be discarded
};

/// A flat hash table of one aggregation's series, in which an id stays the same for life.
class SeriesTable {
 public:
  /// Finds a key of the tracer's.
  [[nodiscard]] SeriesId find(const HashedKey& key, MeasureId measure) const {
    return find(key, measure, [](const Series& series) { return !series.is_made_up(); });
  }
  /// Finds many at once, and marks them as seen in `window`. Their places are `stride` apart, and
  /// empty for a key that is new or capped. Returns whether there is any such.
  bool find_places(std::span<const HashedKey> keys, MeasureId measure, std::uint32_t window,
                   Place* places, std::size_t stride);
  [[nodiscard]] SeriesId find_made_up(const HashedKey& key, MeasureId measure,
                                      Series::Role role) const {
    return find(key, measure, [role](const Series& series) { return series.role == role; });
  }
  /// The series that is like this one, but of another measure.
  [[nodiscard]] SeriesId find_sibling(const Series& series, MeasureId measure) const;

  /// The key must be new. References to other series, and to their keys, dangle after this.
  SeriesId insert(const HashedKey& key, MeasureId measure, Series::Role role);
  /// They are no longer found, but keep their ids and names until free().
  void forget(std::span<const SeriesId> ids);
  void free(std::span<const SeriesId> ids);

  Series& operator[](SeriesId id) { return series_[id]; }
  const Series& operator[](SeriesId id) const { return series_[id]; }
  Series* data() { return series_.data(); }
  /// All ids are below this.
  [[nodiscard]] SeriesId id_limit() const { return static_cast<SeriesId>(series_.size()); }
  [[nodiscard]] std::size_t live_count() const { return live_; }
  [[nodiscard]] std::size_t forgotten_count() const {
    return series_.size() - live_ - free_.size();
  }

 private:
  static std::uint64_t salted(std::uint64_t hash, MeasureId measure) {
    constexpr std::uint64_t kOddStride = 0x9e3779b1;
    return hash + measure * kOddStride;
  }
  [[nodiscard]] std::size_t home_of(std::uint64_t hash, MeasureId measure) const {
    return salted(hash, measure) & mask_;
  }
  static bool has_key(const Series& series, const HashedKey& key) {
    return series.key_size == key.key.size() && series.digest == key.digest &&
           (key.key.is_short() || series.key() == key.key);
  }
  template <typename Test>
  [[nodiscard]] SeriesId find(const HashedKey& key, MeasureId measure, Test test) const {
    for (std::size_t at = home_of(key.hash, measure);; at = (at + 1) & mask_) {
      const SeriesId id = index_[at];
      if (id == kNoSeries) return id;
      const Series& series = series_[id];
      if (has_key(series, key) && series.measure == measure && test(series)) return id;
    }
  }
  void prefetch(std::span<const HashedKey> keys, MeasureId measure) const;
  std::size_t find_at_first_probe(std::span<const HashedKey> keys, MeasureId measure,
                                  std::uint32_t window, Place* places, std::size_t stride);
  Place find_place(const HashedKey& key, MeasureId measure, std::uint32_t window);
  static std::uint64_t hash_of(const Series& series);
  void add_to_index(SeriesId id);
  void rebuild_index();

  std::vector<Series> series_;
  std::vector<SeriesId> index_ = std::vector<SeriesId>(1, kNoSeries);
  std::size_t mask_ = 0;
  std::vector<SeriesId> free_;  // the lowest last
  std::size_t live_ = 0;
};

}  // namespace fifomux
