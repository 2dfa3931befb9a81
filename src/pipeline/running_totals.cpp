#include "pipeline/running_totals.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {

RunningTotals::Amount* RunningTotals::find(Key key, bool has_room) {
  auto found = index_.find(key.bytes());
  if (found == index_.end()) {
    // A key that is refused now may find room later, and must then not be taken for new.
    has_all_keys_ &= has_room;
    is_whole_ &= has_room;
    if (!has_room) return nullptr;
    totals_.push_back({KeyBuilder(key)});
    found = index_.emplace(key.bytes(), totals_.size() - 1).first;
  }
  Total& total = totals_[found->second];
  if (!std::exchange(total.is_printed, true)) printed_.push_back(found->second);
  return &total.current;
}

std::size_t RunningTotals::end_printing(const std::function<void(Key, const Amount&)>& take) {
  const auto is_carried_over = [&](std::size_t at) {
    return totals_[at].previous_printing != 0 && totals_[at].previous_printing + 1 == printing_;
  };
  // If a key has gone, a new one may be the same key under another name, as when an address
  // resolves to another symbol.
  const bool counts_new_keys =
      has_all_keys_ &&
      std::cmp_equal(std::ranges::count_if(printed_, is_carried_over), keys_in_last_);

  std::size_t falls = 0;
  Amount growth;
  for (const std::size_t at : printed_) {
    Total& total = totals_[at];
    if (total.previous_printing != 0 || counts_new_keys) {
      growth.numbers = total.current.numbers;
      total.previous.numbers.resize(growth.numbers.size());
      for (std::size_t each = 0; each < growth.numbers.size(); ++each) {
        growth.numbers[each] -= total.previous.numbers[each];
      }
      if (auto histogram = total.current.histogram.growth_since(total.previous.histogram)) {
        growth.histogram = std::move(*histogram);
        take(total.key.key(), growth);
      } else {
        ++falls;
      }
    }
    std::swap(total.previous, total.current);
    total.current.numbers.clear();
    total.current.histogram.clear();
    total.previous_printing = printing_;
    total.is_printed = false;
  }
  keys_in_last_ = printed_.size();
  printed_.clear();
  ++printing_;
  has_all_keys_ |= std::exchange(is_whole_, true);
  return falls;
}

}  // namespace fifomux
