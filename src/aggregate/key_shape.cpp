#include "aggregate/key_shape.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {

KeyShape::KeyShape(std::vector<std::string> printed_tags, const Naming& naming)
    : tags_(std::move(printed_tags)), rewrites_(naming.rewrites) {
  if (!naming.columns) return;
  tags_.clear();
  for (std::size_t position = 0; const auto& tag : naming.columns->keys) {
    tag ? tags_.push_back(*tag) : passed_over_.push_back(position);
    ++position;
  }
}

std::optional<std::size_t> KeyShape::position_of(const Rewrite& rewrite) const {
  if (const auto* position = std::get_if<std::size_t>(&rewrite.column)) return *position - 1;
  const auto found = std::ranges::find(tags_, std::get<std::string>(rewrite.column));
  if (found == tags_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - tags_.begin());
}

KeyBuilder KeyShape::apply(Key key) const {
  KeyBuilder shaped;
  std::string text;
  for (std::size_t printed = 0, kept = 0; const std::string_view part : key.parts()) {
    if (std::ranges::count(passed_over_, printed++) > 0) continue;
    text = part;
    for (const Rewrite& rewrite : rewrites_) {
      if (position_of(rewrite) == kept) rewrite.match.replace_in(text, rewrite.to);
    }
    shaped.add_part(text);
    ++kept;
  }
  return shaped;
}

}  // namespace fifomux
