#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "aggregate/series/measure.hpp"
#include "metric/blocks.hpp"

namespace fifomux {

/// One key of one measure, as the tracer wrote it, in half a cache line.
///
/// A key that is a legal name is its own series. Any other is an alias: it keeps its own running
/// total, and adds into the series of its legal name, or into `_other`.
struct alignas(32) Series {
  enum class Role : std::uint8_t {
    kSeries,
    kAlias,
    kCapped,  // an alias of `_other`, for want of room
    // These two are synthetic: no key of the tracer's finds them.
    kOther,
    kOtherStacks,
    kMaxValue = kOtherStacks,
  };
  enum class State : std::uint8_t {
    kLive,
    kForgotten,  // but a closed window may still need its name
    kFree,
  };
  static constexpr std::size_t kMostParts = 31;
  static constexpr std::size_t kKeyHeld = 16;
  static constexpr std::uint32_t kNoSlot = UINT32_MAX;

  [[nodiscard]] bool is_synthetic() const { return role >= Role::kOther; }

  std::array<std::uint64_t, 2> key_start{};  // of its digest; see HashedKey
  std::uint8_t key_size = 0;                 // but no more than 255
  MeasureId measure = 0;
  Role role = Role::kSeries;
  State state : 2 = State::kLive;
  std::uint8_t parts : 5 = 0;  // of the key, but no more than kMostParts
  bool has_baseline : 1 = false;
  SeriesId target = kNoSeries;    // the series that its rows add into
  std::uint32_t slot = kNoSlot;   // its place in the open window, if it is in that
  std::uint32_t last_window = 0;  // in which it was seen
};
static_assert(offsetof(Series, key_start) == 0 && sizeof(Series) == Key::kReadable,
              "a Key is a view of key_start, and the rest is what it may read beyond that");

/// Where a row goes.
struct Place {
  static constexpr Place none() { return {kNoSeries, kNoSeries}; }

  SeriesId key;     // none if there was no room to remember the key
  SeriesId series;  // none if the row is to be discarded
};

/// A flat hash table of one aggregation's series, in which an id stays the same for life.
class SeriesTable {
 public:
  /// Finds a key of the tracer's, or the synthetic one that has this role.
  [[nodiscard]] SeriesId find(const HashedKey& wanted, MeasureId measure,
                              Series::Role role = Series::Role::kSeries) const;
  /// The series that is like this one, but of another measure.
  [[nodiscard]] SeriesId find_sibling(SeriesId id, MeasureId measure) const {
    return find(HashedKey(key(id)), measure, series_[id].role);
  }
  /// Finds many at once, and marks them as seen in `window`. Their places are `stride` apart, and
  /// none for a key that is new or capped. Returns whether there is any such.
  bool find_places(std::span<const HashedKey> keys, MeasureId measure, std::uint32_t window,
                   Place* places, std::size_t stride);

  /// The key must be new. References to other series, and to their keys, dangle after this, as they
  /// do after free().
  SeriesId insert(const HashedKey& key, MeasureId measure, Series::Role role);
  /// They are no longer found, but keep their ids and names until free().
  void forget(std::span<const SeriesId> ids);
  /// It cannot fail for want of memory, as a destructor calls it.
  void free(std::span<const SeriesId> ids);

  Series& operator[](SeriesId id) { return series_[id]; }
  const Series& operator[](SeriesId id) const { return series_[id]; }
  Series* data() { return series_.data(); }
  [[nodiscard]] Key key(SeriesId id) const;
  /// The second at which each series was last sent, by id.
  std::span<std::uint32_t> last_sent() { return last_sent_; }
  /// A time in the form that last_sent() has.
  static std::uint32_t second_of(Timestamp time) {
    return static_cast<std::uint32_t>(time.time_since_epoch().count());
  }

  /// All ids are below this.
  [[nodiscard]] SeriesId id_limit() const { return static_cast<SeriesId>(series_.size()); }
  [[nodiscard]] std::size_t live_count() const { return live_; }
  [[nodiscard]] std::size_t forgotten_count() const { return series_.size() - live_ - free_count_; }
  /// Only the live series, which keep their ids. It loads only into an empty table.
  void persist(Archive& archive);

 private:
  [[nodiscard]] std::size_t home_of(std::uint64_t hash, MeasureId measure) const;
  [[nodiscard]] ShortText digest_of(SeriesId id) const;
  void prefetch(std::span<const HashedKey> keys, MeasureId measure) const;
  template <bool HasDigests>
  std::size_t find_short_keys(std::span<const HashedKey> keys, MeasureId measure,
                              std::uint32_t window, Place* places, std::size_t stride);
  void add_to_index(SeriesId id);
  void rebuild_index(std::size_t series);
  void list_free_ids();

  std::vector<Series> series_;
  std::vector<std::uint32_t> last_sent_;
  /// By id. Empty until some key is too long for Series::key_start.
  std::vector<ShortText> digests_;
  std::unordered_map<SeriesId, std::string> long_keys_;  // those too long for a digest as well

  std::vector<SeriesId> index_ = std::vector<SeriesId>(1, kNoSeries);
  std::vector<SeriesId> free_;  // the lowest last; listed only when one is needed
  std::size_t free_count_ = 0;
  std::size_t live_ = 0;
};

}  // namespace fifomux
