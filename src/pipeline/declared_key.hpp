#pragma once

#include <optional>
#include <span>

#include "metric/blocks.hpp"
#include "metric/mark.hpp"

namespace fifomux {

/// The key that the script meant, if it is not the one that was read.
std::optional<KeyBuilder> key_as_declared(Key key, const mark::Aggregation& aggregation);
/// Whether that would change none of them.
bool are_as_declared(std::span<const HashedKey> keys, const mark::Aggregation& aggregation);

}  // namespace fifomux
