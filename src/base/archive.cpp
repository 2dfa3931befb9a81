#include "base/archive.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kChecksumSize = 8;

std::string checksum_of(std::string_view bytes) { return fmt::format("{:08x}", crc32_of(bytes)); }

}  // namespace

Archive::Archive(Format format)
    : version_(format.version), saved_(fmt::format("{} {}\n", format.name, format.version)) {}

Archive::Archive(Format format, std::string_view saved) : is_loading_(true) {
  require(saved.size() > kChecksumSize);
  unread_ = saved.substr(0, saved.size() - kChecksumSize);
  require(saved.ends_with(checksum_of(unread_)));
  std::string_view heading = take_until(unread_, '\n');
  require(take_until(heading, ' ') == format.name);
  const std::int64_t version = parse_int64(heading).value_or(0);
  if (version < 1 || version > format.version) {
    throw ArchiveError(fmt::format("has version {}, of a later release", version));
  }
  version_ = static_cast<unsigned>(version);
}

std::string Archive::take() {
  if (version_ > 0) saved_ += checksum_of(saved_);
  return std::exchange(saved_, {});
}

void Archive::require(bool is_valid) {
  if (!is_valid) throw ArchiveError("is damaged");
}

std::size_t Archive::pass_count(std::size_t count) {
  count = pass(count);
  require(!is_loading_ || count <= unread_.size());
  return count;
}

/// Zigzag, then LEB128.
void Archive::whole_number(Int128& value) {
  constexpr unsigned kMore = 0x80;
  if (!is_loading_) {
    Uint128 bits = static_cast<Uint128>(value) << 1 ^ (value < 0 ? ~Uint128{0} : 0);
    for (; bits >= kMore; bits >>= 7) saved_ += static_cast<char>(bits | kMore);
    saved_ += static_cast<char>(bits);
    return;
  }
  Uint128 bits = 0;
  for (unsigned shift = 0, byte = kMore; byte >= kMore; shift += 7) {
    require(!unread_.empty() && shift < 128);
    byte = static_cast<unsigned char>(unread_.front());
    unread_.remove_prefix(1);
    bits |= Uint128{byte & ~kMore} << shift;
  }
  value = static_cast<Int128>(bits >> 1 ^ (0 - (bits & 1)));
}

void Archive::one(std::string& text) {
  const std::size_t size = pass_count(text.size());
  if (is_loading_) {
    text = unread_.substr(0, size);
    unread_.remove_prefix(size);
  } else {
    saved_ += text;
  }
}

}  // namespace fifomux
