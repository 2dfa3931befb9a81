#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fifomux {

/// What the name of a rotated file tells, such as io.1, io.2.gz, io-20310304, io.old or io.1.log.
struct Rotation {
  /// The name that it had.
  [[nodiscard]] std::string base() const { return std::string(stem).append(extension); }

  std::string_view stem;
  std::int64_t age = 0;  // its number, if a greater one is older
  bool is_compressed = false;
  std::string_view extension;
};

std::optional<Rotation> read_rotation(std::string_view name);

}  // namespace fifomux
