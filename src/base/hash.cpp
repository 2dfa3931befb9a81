#include "base/hash.hpp"

#include <boost/crc.hpp>
#include <random>

namespace fifomux {

const HashSeeds kHashSeeds = [] {
  std::random_device device;
  HashSeeds seeds{};
  for (std::uint64_t& seed : seeds) seed = std::uint64_t{device()} << 32 | device();
  return seeds;
}();

// Saved states hold these hashes, so another function would need a migration.
std::uint64_t hash(std::string_view text, const HashSeeds& seeds) {
  const auto hash = [&](const ShortText& step, std::size_t size) {
    return hash_of_half(step, 0, seeds) + hash_of_half(step, 2, seeds) + size;
  };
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

std::uint64_t stable_hash(std::string_view text) {
  // The first digits of pi.
  static constexpr HashSeeds kSeeds{0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0,
                                    0x082efa98ec4e6c89};
  return hash(text, kSeeds);
}

std::uint32_t crc32_of(std::string_view bytes) {
  boost::crc_32_type checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  return checksum.checksum();
}

}  // namespace fifomux
