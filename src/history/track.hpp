#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "base/archive.hpp"
#include "base/units.hpp"

// What History writes, and Timeline reads.
//
// A history is a row of *segments*, each of which can be read without the others. A segment is a
// row of Items. Texts and tracks are numbered from 0 as they come, and a *record* has what one
// aggregation printed in one second: pairs of a track's number and its amount.

namespace fifomux {

enum class Item : std::uint8_t { kText, kTrack, kRecord, kMaxValue = kRecord };

/// A series, or a whole stack.
struct Track {
  /// How the amounts of several seconds make one.
  enum class Kind : std::uint8_t {
    kSum,
    kMean,  // each has a weight
    kMinimum,
    kMaximum,
    kHistogram,
    kStack,  // a sum too
    kMaxValue = kStack,
  };

  /// As a script writes it. One with no name is sent as `_` if it stands beside others.
  [[nodiscard]] std::string written_name() const {
    return aggregation == "_" ? "@" : '@' + aggregation;
  }
  auto operator<=>(const Track&) const = default;

  Kind kind = Kind::kSum;
  std::string aggregation;
  std::string unit;
  double scale = 1;  // of its amounts, or of a histogram's bounds
  std::string name;  // of a stack, its frames from the root on, with a semicolon after each
};

/// A double that is saved in a byte or two if it is a small integer.
struct Amount {
  void persist(Archive& archive) {
    constexpr double kLargestExact = 0x1p53;
    const bool is_whole = std::abs(value) <= kLargestExact && std::trunc(value) == value;
    const std::int64_t twice = archive.pass(is_whole ? static_cast<std::int64_t>(value) * 2 : 1);
    twice == 1 ? archive(value) : void(value = static_cast<double>(twice) / 2);
  }

  double value = 0;
};

/// How far a reader has got. Segments are numbered in rising order, also across a restart.
struct HistoryCursor {
  std::int64_t segment = 0;
  std::size_t offset = 0;
};

/// The bytes that follow a cursor, or some of them. A change to their form needs a new name for the
/// request, so that a fifomuxctl of another release is refused.
struct HistoryPiece {
  void persist(auto& archive) {
    archive(bytes, next.segment, next.offset, ends_item, is_last, now, began, forgotten_until);
  }

  std::string bytes;
  HistoryCursor next;
  bool ends_item = true;
  bool is_last = true;
  WallTime now;
  WallTime began;  // when the daemon opened the input
  WallTime forgotten_until = WallTime::min();
};

}  // namespace fifomux
