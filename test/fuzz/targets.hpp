#pragma once

#include <string_view>

// Each returns false if a property does not hold.

namespace fifomux::test {

/// The first byte picks the settings, and the second how the rest is cut into reads. Read whole by
/// the fast path, or cut up and explained by the slow one, it must give the same legal points.
bool fuzz_parser(std::string_view data);

/// Any text is either a configuration that can be used, or is refused with its place.
bool fuzz_config(std::string_view data);

}  // namespace fifomux::test
