#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fifomux {

/// What the name of a rotated file tells, such as io.1, io.2.gz, io-20310304 or io.old.
struct Rotation {
  std::string_view base;
  std::int64_t age = 0;  // its number, if a greater one is older
  bool is_compressed = false;
};

std::optional<Rotation> read_rotation(std::string_view name);

}  // namespace fifomux
