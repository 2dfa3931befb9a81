#include "parse/known_layouts.hpp"

#include <algorithm>

namespace fifomux {

void KnownLayouts::remember(const Layout& layout) {
  constexpr std::size_t kMostLayouts = 4;
  // A row with no key is a block by itself, and what it is depends on the lines around it.
  if (std::holds_alternative<Irregular>(layout.cut) || !layout.has(Layout::Role::kKey)) {
    return;
  }
  const auto is_same = [&](const Layout& known) {
    return known.cut == layout.cut && known.roles == layout.roles;
  };
  if (std::ranges::any_of(layouts_, is_same)) return;
  if (layouts_.size() == kMostLayouts) layouts_.pop_back();
  layouts_.insert(layouts_.begin(), layout);
}

KnownLayouts::Found KnownLayouts::scan(std::string_view lines, RowScanner& scanner) {
  // Lines are cut before their values are read, so where few fit, a large batch would be wasted.
  constexpr std::size_t kGrowth = 8;
  const std::size_t most = std::min((last_batch_ + 1) * kGrowth, RowScanner::kMostRows);
  for (auto layout = layouts_.begin(); layout != layouts_.end(); ++layout) {
    ScannedRows found = scanner.scan(lines, *layout, most, settings_);
    if (found.size() == 0) continue;
    std::rotate(layouts_.begin(), layout, layout + 1);
    const auto& names = layouts_.front().value_names;
    found.rows.names = {names.data(), names.size()};
    last_batch_ = found.size();
    return {&layouts_.front(), found};
  }
  last_batch_ /= 2;
  return {};
}

}  // namespace fifomux
