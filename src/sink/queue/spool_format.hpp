#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sink/records.hpp"

// The records of a spool's files, as fifomux(1) describes them under STORED FORMATS.

namespace fifomux::spool {

/// Version 1 holds only lines, and version 2 no owners. Segments are written in version 3, and the
/// cursor as a line.
enum class Version : std::uint8_t { k1 = 1, k2, k3 };

/// The bytes that a stored record has beyond its own.
constexpr Bytes overhead(Version version) {
  return version == Version::k1 ? 10 : version == Version::k2 ? 13 : 17;
}

void append_records(std::string& out, const Records& records);
void append_line(std::string& out, std::string_view line);

struct StoredRecord {
  std::string_view bytes;
  Records::Kind kind;
  Owner owner = Owner::kHost;
};
/// Removes one record from `stored`, which is not empty. Returns nothing if it was damaged.
std::optional<StoredRecord> take_record(std::string_view& stored, Version version);

std::optional<std::uint64_t> read_hex(std::string_view text);

}  // namespace fifomux::spool
