#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fifomux::table {

/// Places each row of a table among those above it, by how far it is indented.
class Tree {
 public:
  struct Place {
    std::size_t depth = 0;  // 0 for a root
    std::string_view root;
    std::string_view path;  // below that, as in "mirror/sda"
  };
  /// The views last until the next call. A row with no values and no indent, such as "cache", heads
  /// more parts of the root above it.
  Place add(std::size_t indent, std::string_view label, bool has_values);

  void persist(auto& archive) { archive(open_); }

 private:
  struct Node {
    void persist(auto& archive) { archive(indent, depth, path, has_values, children); }

    std::size_t indent = 0;
    std::size_t depth = 0;
    std::string path;
    bool has_values = false;
    std::map<std::string, unsigned> children;  // how many have had each label
  };

  std::vector<Node> open_;  // the last row, after those that it is a part of
};

}  // namespace fifomux::table
