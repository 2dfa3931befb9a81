#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fifomux {

struct Statistic {
  enum class Kind : std::uint8_t {
    kSum,
    kMean,
    kMin,
    kMax,
    kLast,
    kCount,
    kRate,
    kPercentile,
    kBuckets,
    kDistribution,
    kLevel,  // what does not add up over time: a rate, a ratio, or a gauge
    // The rest cannot be asked for by name.
    kRunningTotal,  // a count that the daemon keeps of itself
    kHistogram,     // for the sinks that take histograms whole
    kStack,         // the sum of one whole stack, for flame graphs
    kMaxValue = kStack,
  };

  Kind kind = Kind::kSum;
  double percent = 0;

  /// Throws SettingError.
  static Statistic parse(std::string_view text);

  /// As written in a metric's name: `mean`, `p99_9`.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool suits_rows() const {
    return kind <= Kind::kPercentile || kind == Kind::kLevel;
  }
  [[nodiscard]] bool suits_histograms() const {
    return kind >= Kind::kCount && kind != Kind::kLevel;
  }

  bool operator==(const Statistic&) const = default;
  void persist(auto& archive) { archive(kind, percent); }
};

}  // namespace fifomux
