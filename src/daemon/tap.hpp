#pragma once

#include <cstdint>
#include <string_view>

#include "metric/point.hpp"

namespace fifomux {

/// How fifomuxctl looks on while an input is read.
class Tap {
 public:
  enum class Wants : std::uint8_t {
    kExplanations,  // and the points that are sent
    kBlocks,
  };

  virtual ~Tap() = default;

  [[nodiscard]] virtual Wants wants() const = 0;
  virtual void explained(std::string_view text) = 0;
  virtual void sent(const ClosedWindow& window) = 0;
  /// The sums or histograms of one block.
  virtual void previewed(const ClosedWindow& block) = 0;
  /// The input is gone, and must not be detached from.
  virtual void input_closed() = 0;
};

}  // namespace fifomux
