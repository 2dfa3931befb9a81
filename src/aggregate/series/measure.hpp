#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "aggregate/maths/samples.hpp"
#include "aggregate/settings.hpp"
#include "history/track.hpp"

namespace fifomux {

using MeasureId = std::uint8_t;

/// One measure's sum over another's, key by key.
struct Quotient {
  std::size_t quantity;  // its index among those of the measure that sends it
  std::string dividend;
  std::string divisor;
  double scale = 1;
  bool truncates = false;
};

/// One value of an aggregation's rows, or its histograms, with what is to be sent of it.
struct Measure {
  enum class Type : std::uint8_t {
    kNumber,
    kHistogram,
    kEvents,  // numbers that each measure one event
    kMaxValue = kEvents,
  };
  static Type type_of(const ValueName& name) {
    return name.kind == ValueName::Kind::kSample ? Type::kEvents : Type::kNumber;
  }

  /// With `ranked`, keys may be merged into `_other` when their window closes.
  Measure(const ValueName& value_name, Type of_type, const Arithmetic& arithmetic,
          const Naming& naming, bool ranked);

  /// Adds the quantity of a ratio, with `own_name` or what `naming` gives in its place.
  void add_ratio(const RatioRule& ratio, std::string_view own_name, const Naming& naming);
  /// Whether it could send this statistic.
  [[nodiscard]] bool takes(Statistic statistic) const;
  /// Whether the quantity is one number, which is 0 when nothing happens.
  [[nodiscard]] bool has_zero(const Quantity& quantity) const {
    return !is_mean && quantity.is_scalar() && quantity.adds_up() &&
           quantity.statistic.kind != Statistic::Kind::kBuckets;
  }
  [[nodiscard]] bool is_histogram() const { return type == Type::kHistogram; }
  [[nodiscard]] bool is_of_events() const { return type == Type::kEvents; }
  [[nodiscard]] bool is_needed() const { return is_sent || is_operand; }

  std::string name;
  Type type;
  bool is_level;  // as the parser says; if `cumulative`, its differences are still summed
  bool is_mean;
  bool counts_events;
  Samples::Merge merge;
  ValueName::Total total;
  bool cumulative;
  bool is_sent;
  /// A quotient is worked out from it, so it is summed even if it is not sent.
  bool is_operand = false;
  Samples::Need samples = Samples::Need::kNone;
  bool sends_zeros = false;
  double scale;

  // For the history.
  Track::Kind over_time = Track::Kind::kSum;  // of each value, or of a histogram's count
  std::string suffix;                         // that its quantities share
  std::string unit;

  std::vector<Tag> tags;  // all its fixed tags; empty if it has just the input's
  std::vector<Quantity> quantities;
  std::vector<Quotient> quotients;  // the quantities that are worked out from other measures
};

}  // namespace fifomux
