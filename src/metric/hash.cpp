#include "metric/hash.hpp"

#include <random>

namespace fifomux {

const std::array<std::uint64_t, 4> kHashSeeds = [] {
  std::random_device device;
  std::array<std::uint64_t, 4> seeds{};
  for (std::uint64_t& seed : seeds) seed = std::uint64_t{device()} << 32 | device();
  return seeds;
}();

std::uint64_t hash(std::string_view text) {
  constexpr std::size_t kStep = ShortText::kCapacity;
  if (text.size() <= kStep) {
    ShortText padded{};
    text.copy(reinterpret_cast<char*>(&padded), kStep);
    return hash(padded, text.size());
  }
  // The last step overlaps the one before it.
  std::uint64_t result = hash(load<ShortText>(text.data() + text.size() - kStep), text.size());
  for (std::size_t at = 0; at + kStep < text.size(); at += kStep) {
    result = combine_hashes(result, hash(load<ShortText>(text.data() + at), 0));
  }
  return result;
}

}  // namespace fifomux
