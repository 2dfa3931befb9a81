#pragma once

#include <string>

#include "daemon/stream.hpp"

namespace fifomux {

/// An open input, as fifomuxctl and the self-metrics know it.
struct NamedStream {
  std::string name;  // "zone/path", or the path alone on the host
  std::string zone;
  Stream* stream;
};

}  // namespace fifomux
