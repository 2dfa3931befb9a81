#include "parse/table/tree.hpp"

#include <utility>

namespace fifomux::table {

Tree::Place Tree::add(std::size_t indent, std::string_view label, bool has_values) {
  const bool is_outermost = open_.empty() || indent <= open_.front().indent;
  if (is_outermost && (open_.empty() || has_values || !open_.front().has_values)) {
    open_.assign(1, {indent, 0, std::string(label), has_values});
    return {0, open_.front().path};
  }
  // Each row has the names of all those above it, so these bound the cost of one.
  constexpr std::size_t kDeepest = 12;
  constexpr std::size_t kLongestLabel = 128;
  constexpr std::size_t kMostChildren = 4096;
  while (open_.size() > 1 && (open_.back().indent >= indent || open_.size() > kDeepest)) {
    open_.pop_back();
  }
  Node& parent = open_.back();
  const std::string own(label.substr(0, kLongestLabel));
  std::string path = (open_.size() > 1 ? parent.path + '/' : "") + own;
  if (parent.children.size() == kMostChildren) parent.children.clear();
  if (const unsigned count = ++parent.children[own]; count > 1) path += '#' + std::to_string(count);
  const std::size_t depth = parent.depth + (is_outermost ? 0 : 1);
  open_.push_back({indent, depth, std::move(path), has_values});
  return {depth, open_.front().path, open_.back().path};
}

}  // namespace fifomux::table
