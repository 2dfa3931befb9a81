#pragma once

#include <optional>
#include <vector>

#include "aggregate/catalog.hpp"
#include "aggregate/window.hpp"

namespace fifomux {

/// The ratios and means of a window that has closed: a join of two measures on their keys.
class Quotients {
 public:
  Quotients() = default;
  Quotients(const Window& window, const Catalog& catalog);

  /// For a slot, and the index of a quantity of its measure. Nothing if an operand is absent or
  /// the divisor is zero.
  [[nodiscard]] const std::optional<Number>& at(Window::Slot slot, std::size_t quantity) const {
    return columns_[quantity][slot];
  }
  [[nodiscard]] Bytes memory() const;

 private:
  std::vector<std::vector<std::optional<Number>>> columns_;
};

}  // namespace fifomux
