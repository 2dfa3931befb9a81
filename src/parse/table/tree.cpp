#include "parse/table/tree.hpp"

#include <utility>

namespace fifomux::table {

Tree::Place Tree::add(std::size_t indent, std::string_view label, bool has_values) {
  const bool is_outermost = open_.empty() || indent <= open_.front().indent;
  if (is_outermost && (open_.empty() || has_values || !open_.front().has_values)) {
    open_.assign(1, {indent, 0, std::string(label), has_values});
    return {0, open_.front().path};
  }
  while (open_.size() > 1 && open_.back().indent >= indent) open_.pop_back();
  Node& parent = open_.back();
  std::string path = (open_.size() > 1 ? parent.path + '/' : "") + std::string(label);
  if (const unsigned count = ++parent.children[std::string(label)]; count > 1) {
    path += '#' + std::to_string(count);
  }
  const std::size_t depth = parent.depth + (is_outermost ? 0 : 1);
  open_.push_back({indent, depth, std::move(path), has_values});
  return {depth, open_.front().path, open_.back().path};
}

}  // namespace fifomux::table
