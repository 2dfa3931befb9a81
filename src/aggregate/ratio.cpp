#include "aggregate/ratio.hpp"

#include <memory>
#include <span>

namespace fifomux {
namespace {

std::size_t top_of(const WindowSettings& settings, const RatioRule& rule) {
  const std::size_t own = settings.arithmetic(rule.name).top;
  return own > 0 ? own : settings.arithmetic(rule.of).top;
}

/// The sides have already rewritten the keys, so the ratio takes only its dividend's tag names.
std::shared_ptr<Catalog> catalog_of(const AggregateContext& context, const RatioRule& rule) {
  const WindowSettings& settings = context.settings;
  const KeyShape of_dividend(settings.describe({rule.of}));
  return std::make_shared<Catalog>(context, rule.name, settings.naming(rule.name),
                                   of_dividend.applied());
}

}  // namespace

Ratio::Ratio(AggregateContext& context, const RatioRule& rule)
    : rule_(rule), sums_(context, catalog_of(context, rule), top_of(context.settings, rule)) {
  const Naming naming = context.settings.naming(rule.name);
  Measure dividend({rule.of}, Measure::Type::kNumber, {.drop = true}, {}, false);
  dividend.tags = sums_.catalog().fixed_tags_with(naming.tags);
  if (!context.settings.arithmetic(rule.name).drop) dividend.add_ratio(rule, {}, naming);
  sums_.add_measure(std::move(dividend));
  sums_.add_measure({{rule.per}, Measure::Type::kNumber, {.drop = true}, {}, false});
}

std::optional<Ratio::Side> Ratio::side_of(std::string_view aggregation) const {
  if (aggregation == rule_.of) return Side::kDividend;
  if (aggregation == rule_.per) return Side::kDivisor;
  return std::nullopt;
}

void Ratio::open_block(Side side) {
  // If one side was empty and not printed, the other's block must not be paired with the next
  // tick's.
  bool& has_block = has_block_[static_cast<std::size_t>(side)];
  if (has_block) end_tick();
  has_block = true;
  sums_.open_block();
}

void Ratio::add(Side side, Key key, const Number& value) {
  const auto measure = static_cast<MeasureId>(side);
  sums_.open_block();
  const Place place = sums_.place(HashedKey(key), measure);
  sums_.add({&place, 1}, std::span(&value, 1));
}

void Ratio::pause_blocks() {
  if (has_block_[0] && has_block_[1]) sums_.pause_block();
}

void Ratio::end_tick() {
  sums_.end_block();
  has_block_ = {};
}

}  // namespace fifomux
