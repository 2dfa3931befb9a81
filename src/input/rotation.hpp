#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fifomux {

/// What the name of a rotated file tells, such as io.1, io.2.gz, io-20310304, io.old or io.1.log.
struct Rotation {
  std::string base;
  std::int64_t age = 0;  // its number, if a greater one is older
  bool is_compressed = false;
  bool keeps_extension = false;  // so it may as well be a metric, such as net.1.out
};

std::optional<Rotation> read_rotation(std::string_view name);

}  // namespace fifomux
