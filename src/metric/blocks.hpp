#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "base/hash.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "metric/description.hpp"
#include "metric/histogram.hpp"
#include "metric/key.hpp"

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

/// Gathers values for a batch, as 64-bit integers for as long as all of them are.
class ValueList {
 public:
  [[gnu::always_inline]] void add(const Number& value) {
    if (numbers_.empty() && value.fits_int64()) return integers_.push_back(value.int64());
    for (const std::int64_t each : integers_) numbers_.emplace_back(each);
    integers_.clear();
    numbers_.push_back(value);
  }
  void clear() {
    integers_.clear();
    numbers_.clear();
  }
  [[nodiscard]] Values view() const {
    return numbers_.empty() ? Values(std::span(integers_.data(), integers_.size()))
                            : Values(std::span(numbers_));
  }

 private:
  boost::container::small_vector<std::int64_t, 256> integers_;
  std::vector<Number> numbers_;
};

/// Rows that each have `width` values.
struct RowBatch {
  /// Enough rows to be worth the cost of a batch, and few enough to stay in the cache until summed.
  static constexpr std::size_t kUsualLimit = 256;

  std::span<const HashedKey> keys;
  std::size_t width = 0;
  Values values;  // row by row
  bool are_events = false;

  /// A batch of one row.
  static RowBatch of(const HashedKey& key, std::span<const Number> values) {
    return {{&key, 1}, values.size(), values};
  }

  [[nodiscard]] std::size_t size() const { return keys.size(); }
  [[nodiscard]] RowBatch slice(std::size_t first, std::size_t count) const {
    return {keys.subspan(first, count), width, values.subspan(first * width, count * width),
            are_events};
  }
};

/// Takes what a parser found. Every view dangles once the call returns.
class BlockReceiver {
 public:
  virtual ~BlockReceiver() = default;

  /// The first entry of an aggregation opens its block. The description has a name for each of a
  /// row's values, or one for the histogram.
  virtual void add(const Description& description, const RowBatch& rows) = 0;
  virtual void add(const Description& description, const HashedKey& key,
                   const Histogram& histogram) = 0;

  /// The open blocks fell silent. They count as ended, but rows may still continue them.
  virtual void pause_blocks() = 0;
  virtual void end_blocks() = 0;
  /// No block from here on was printed together with an earlier one.
  virtual void part_blocks() = 0;

  /// The block that is open, or else the next, may lack rows that the tracer printed.
  virtual void miss_rows() = 0;
};

/// A copy of the arguments of one call to BlockReceiver::add().
struct StoredEntries {
  StoredEntries() = default;
  StoredEntries(Description of, const RowBatch& rows);
  StoredEntries(Description of, const HashedKey& key, const Histogram& histogram)
      : description(std::move(of)), keys{KeyBuilder(key.key)}, amounts(histogram) {}

  /// Calls `take` with them.
  template <typename Take>
  void replay(Take take) const {
    std::vector<HashedKey> hashed;
    hashed.reserve(keys.size());
    for (const KeyBuilder& key : keys) hashed.emplace_back(key.key());
    if (const auto* numbers = std::get_if<std::vector<Number>>(&amounts)) {
      take(description,
           RowBatch{hashed, description.values.size(), std::span(*numbers), are_events});
    } else {
      take(description, hashed.front(), std::get<Histogram>(amounts));
    }
  }

  /// Counting every value and every bucket as one.
  [[nodiscard]] std::size_t size() const;

  void persist(auto& archive) { archive(description, keys, amounts, are_events); }

  Description description;
  std::vector<KeyBuilder> keys;
  std::variant<std::vector<Number>, Histogram> amounts;
  bool are_events = false;
};

}  // namespace fifomux
