#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "metric/histogram.hpp"
#include "metric/key.hpp"
#include "base/number.hpp"

// What a parser makes of bytes, and an aggregator takes.

namespace fifomux {

/// A key with its hash, which is worked out once since several stages look the key up.
struct alignas(32) HashedKey {
  HashedKey() = default;
  explicit HashedKey(Key of) : key(of) {
    if (key.is_short()) {
      digest.read(key.bytes().data(), key.size());
      hash = fifomux::hash(digest, key.size());
    } else {
      digest.words[0] = hash = key.hash();
    }
  }

  ShortText digest{};  // all of a short key, and the hash of a long one
  Key key;
  std::uint64_t hash = 0;
};

/// Which of a row's values is meant. The only value of a row usually has no name.
struct ValueName {
  enum class Kind : std::uint8_t {
    kAmount,
    kCount,
    kTotal,
    kEvents,  // 1 for each event, so only its sum and its rate mean anything
    kMean,    // is worked out again from the kTotal and the kCount of its row
    // Levels do not add up over time. They differ in what becomes of two rows of one block.
    kLevel,    // their sum, as of the rates of two processes
    kAverage,  // their mean, weighted by the kCount of the row if it has one
    kMinimum,
    kMaximum,
    kSample,  // of one event
    kMaxValue = kSample,
  };

  [[nodiscard]] bool is_level() const { return kind >= Kind::kLevel && kind <= Kind::kMaximum; }

  std::string_view text;
  Kind kind = Kind::kAmount;
  bool is_sent = true;  // or else it only serves to work out another
};
using ValueNames = boost::container::small_vector<ValueName, 4>;

/// A ValueName that owns its text.
struct StoredValueName {
  bool operator==(const StoredValueName&) const = default;
  void persist(auto& archive) { archive(text, kind, is_sent); }
  static StoredValueName of(ValueName name) {
    return {std::string(name.text), name.kind, name.is_sent};
  }
  [[nodiscard]] ValueName view() const { return {text, kind, is_sent}; }

  std::string text;
  ValueName::Kind kind;
  bool is_sent;
};
using StoredValueNames = boost::container::small_vector<StoredValueName, 1>;

inline StoredValueNames copies_of(std::span<const ValueName> names) {
  StoredValueNames copies;
  for (const ValueName name : names) copies.push_back(StoredValueName::of(name));
  return copies;
}
inline ValueNames views_of(const StoredValueNames& names) {
  ValueNames views;
  for (const StoredValueName& name : names) views.push_back(name.view());
  return views;
}

/// A view of the values of some rows. Nearly always all are 64-bit integers, and are held as such.
class Values {
 public:
  /// Stands where a row has no value. It is also what DTrace prints for a cleared max().
  static constexpr std::int64_t kAbsent = INT64_MIN;

  Values() = default;
  Values(std::span<const std::int64_t> integers) : held_(integers) {}
  Values(std::span<const Number> numbers) : held_(numbers) {}

  /// Calls `visit` with the span, of whichever type it is.
  template <typename Visit>
  decltype(auto) visit(Visit visit) const {
    return std::visit(visit, held_);
  }
  Number operator[](std::size_t index) const {
    return visit([=](auto values) { return Number(values[index]); });
  }
  [[nodiscard]] Values subspan(std::size_t first, std::size_t count) const {
    return visit([=](auto values) { return Values(values.subspan(first, count)); });
  }

 private:
  std::variant<std::span<const std::int64_t>, std::span<const Number>> held_;
};

/// Rows that each have one value for each of `names`.
struct RowBatch {
  /// Enough rows to be worth the cost of a batch, and few enough to stay in the cache until summed.
  static constexpr std::size_t kUsualLimit = 256;
  std::span<const HashedKey> keys;
  std::span<const ValueName> names;
  Values values;  // row by row
  bool are_events = false;

  /// A batch of one row.
  static RowBatch of(const HashedKey& key, std::span<const ValueName> names,
                     std::span<const Number> values) {
    return {{&key, 1}, names, values};
  }

  [[nodiscard]] std::size_t size() const { return keys.size(); }
  [[nodiscard]] RowBatch slice(std::size_t first, std::size_t count) const {
    return {keys.subspan(first, count), names,
            values.subspan(first * names.size(), count * names.size()), are_events};
  }
};

/// One of the tables that an input prints with no name. Each is an aggregation of its own.
struct Table {
  void persist(auto& archive) { archive(id, own_name, key_tags); }

  std::uint64_t id = 0;
  /// The name that it takes if one of its series collides with that of another table.
  std::string own_name;
  /// If its header names its keys: for each part, the tag that it becomes, or "" for none.
  std::optional<std::vector<std::string>> key_tags;
};

struct AggregationName {
  std::string_view text;
  const Table* table = nullptr;  // null if the tracer printed the name
};

/// Takes what a parser found. Every view dangles once the call returns.
class BlockReceiver {
 public:
  virtual ~BlockReceiver() = default;

  /// The first entry of an aggregation opens its block.
  virtual void add(const AggregationName& aggregation, const RowBatch& rows) = 0;
  virtual void add(const AggregationName& aggregation, const HashedKey& key, ValueName name,
                   const Histogram& histogram) = 0;

  /// The open blocks fell silent. They count as ended, but rows may still continue them.
  virtual void pause_blocks() = 0;
  virtual void end_blocks() = 0;
  /// The next block belongs to another tick than the last.
  virtual void end_tick() = 0;

  /// The block that is open, or else the next, may lack rows that the tracer printed.
  virtual void miss_rows() = 0;
};

}  // namespace fifomux
