#pragma once

#include <optional>

#include "metric/key.hpp"
#include "metric/mark.hpp"

namespace fifomux {

/// The key that the script meant, if it is not the one that was read.
std::optional<KeyBuilder> key_as_declared(Key key, const mark::Aggregation& aggregation);

}  // namespace fifomux
