#include "metric/point.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include "base/number.hpp"
#include "base/units.hpp"
#include "metric/name.hpp"

namespace fifomux {
namespace {

// In the order of Statistic::Kind.
constexpr std::array<std::string_view, 11> kStatisticNames{"sum",     "mean",         "min",  "max",
                                                           "last",    "count",        "rate", "pNN",
                                                           "buckets", "distribution", "level"};

}  // namespace

Statistic Statistic::parse(std::string_view text) {
  if (text.size() > 1 && text[0] == 'p' && is_digit(text[1])) {
    std::string digits(text.substr(1));
    std::ranges::replace(digits, '_', '.');
    const auto percent = Number::parse(digits);
    if (percent && percent->to_double() <= 100) return {Kind::kPercentile, percent->to_double()};
    throw SettingError(fmt::format("\"{}\" is not a percentile; write p50, p99 or p99.9", text));
  }
  const auto* const found = std::ranges::find(kStatisticNames, text);
  if (found == kStatisticNames.end() || text == "pNN") {
    throw SettingError(
        fmt::format("\"{}\" is not one of {}", text, fmt::join(kStatisticNames, ", ")));
  }
  return {static_cast<Kind>(found - kStatisticNames.begin())};
}

std::string Statistic::name() const {
  if (kind > Kind::kLevel) return {};
  if (kind != Kind::kPercentile) {
    return std::string(kStatisticNames[static_cast<std::size_t>(kind)]);
  }
  std::string text = "p" + Number::real(percent).text();
  std::ranges::replace(text, '.', '_');
  return text;
}

std::string Point::suffix() const {
  if (quantity->statistic.kind != Statistic::Kind::kBuckets) return quantity->suffix;
  const std::int64_t high = histogram->buckets()[bucket].high;
  std::string bound =
      high == Bucket::kNoHigh ? "inf" : Number(high).times(quantity->bound_unit).text();
  std::ranges::replace(bound, '.', '_');
  std::erase(bound, '+');
  return quantity->suffix + kBucketInfix + bound;
}

}  // namespace fifomux
