#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "run/script/code.hpp"

namespace fifomux::run {

/// D's inline constants, with which a script, or the wrapper that builds it, switches its parts.
class Constants {
 public:
  /// Notes it if it is such as `inline int VERBOSE = 1`.
  void declare(const Code& code, Extent declaration);
  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  /// Nothing unless it follows from those, from numbers, and from logic and comparisons.
  [[nodiscard]] std::optional<std::int64_t> value_of(const Code& code, Extent expression) const;

 private:
  std::map<std::string, std::optional<std::int64_t>, std::less<>> values_;
};

/// What stands on either side of the first `sign` that is in no bracket.
std::optional<std::pair<Extent, Extent>> sides_of(const Code& code, Extent expression,
                                                  std::string_view sign);

}  // namespace fifomux::run
