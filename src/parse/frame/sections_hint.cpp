#include "parse/frame/sections_hint.hpp"

#include <algorithm>

namespace fifomux {
namespace {

constexpr std::size_t kMostBlocksWatched = 16;
constexpr std::ptrdiff_t kMostUnnamedInTick = 7;
constexpr unsigned kSuspectBurstsToWarn = 3;

}  // namespace

void SectionsHint::begin_block(std::uint64_t table) {
  is_in_block_ = blocks_.size() < kMostBlocksWatched;
  if (is_in_block_) blocks_.push_back({table, 0, Number()});
}

bool SectionsHint::has_several_aggregations(End end) const {
  return std::ranges::any_of(blocks_, [&](const Block& block) {
    const Block& first = *std::ranges::find(blocks_, block.table, &Block::table);
    if (&first == &block) return false;
    const bool is_repeat = block.key_hash == first.key_hash && block.value == first.value;
    return end == End::kTickLine ||
           (!is_repeat && block.value != Number() &&
            std::ranges::count(blocks_, block.table, &Block::table) <= kMostUnnamedInTick);
  });
}

bool SectionsHint::end_burst(End end) {
  if (blocks_.empty()) return false;
  suspect_bursts_ = has_several_aggregations(end) ? suspect_bursts_ + 1 : 0;
  ignore_burst();
  return suspect_bursts_ == kSuspectBurstsToWarn;
}

void SectionsHint::ignore_burst() {
  blocks_.clear();
  is_in_block_ = false;
}

}  // namespace fifomux
