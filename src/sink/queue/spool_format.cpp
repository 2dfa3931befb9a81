#include "sink/queue/spool_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/endian/buffers.hpp>
#include <charconv>
#include <cstring>
#include <iterator>

#include "base/hash.hpp"

namespace fifomux::spool {
namespace {

constexpr char kSeparator = '\x1e';
constexpr std::uint32_t kNeverRepeated = std::uint32_t{1} << 31;

struct Header {
  char separator;
  boost::endian::little_uint32_buf_t checksum;  // of all that follows it in the record
  boost::endian::little_uint32_buf_t size;
  boost::endian::little_uint32_buf_t points;  // and kNeverRepeated
  boost::endian::little_uint32_buf_t owner;   // version 2 ends before this
};
static_assert(sizeof(Header) == overhead(Version::k3));
constexpr std::size_t kChecksumEnd = offsetof(Header, size);

/// Nothing unless the record that it describes would end within `stored`.
std::optional<Header> header_of(std::string_view stored, Version version) {
  Header header{};
  if (stored.size() < overhead(version)) return std::nullopt;
  std::memcpy(&header, stored.data(), overhead(version));
  const std::uint32_t size = header.size.value();
  return size > 0 && size <= stored.size() - overhead(version) ? std::optional(header)
                                                               : std::nullopt;
}

std::optional<StoredRecord> first_record(std::string_view stored, Version version) {
  const auto header = header_of(stored, version);
  if (!header || header->separator != kSeparator) return std::nullopt;
  const std::string_view whole = stored.substr(0, overhead(version) + header->size.value());
  if (crc32_of(whole.substr(kChecksumEnd)) != header->checksum.value()) return std::nullopt;
  const std::uint32_t points = header->points.value();
  return StoredRecord{
      whole.substr(overhead(version)),
      {points & ~kNeverRepeated, points >= kNeverRepeated ? Repeat::kNever : Repeat::kHarmless},
      Owner{header->owner.value()}};
}

/// How many bytes to skip: up to the next good record, or to the end that the header gives if a
/// separator stands there. The size alone is not trusted, since a wrong one would skip good
/// records.
std::size_t size_of_damage(std::string_view stored, Version version) {
  const auto header = header_of(stored, version);
  const std::size_t claimed = header ? overhead(version) + header->size.value() : 0;
  std::size_t next = stored.find(kSeparator, 1);
  while (next < stored.size() && next != claimed && !first_record(stored.substr(next), version)) {
    next = stored.find(kSeparator, next + 1);
  }
  return std::min(next, stored.size());
}

/// A line has a separator at one end and a newline at the other, so losing either does no harm to
/// its neighbours.
std::optional<StoredRecord> take_line(std::string_view& stored) {
  const auto is_line = [](std::string_view record) {
    constexpr Bytes kStart = overhead(Version::k1);
    return record.size() > kStart && record[0] == kSeparator && record.back() == '\n' &&
           read_hex(record.substr(1, 8)) == crc32_of(record.substr(kStart));
  };
  const std::string_view up_to_next = stored.substr(0, stored.find(kSeparator, 1));
  const std::string_view record = up_to_next.substr(0, up_to_next.find('\n') + 1);
  stored.remove_prefix(is_line(record) ? record.size() : up_to_next.size());
  if (!is_line(record)) return std::nullopt;
  const std::string_view line = record.substr(overhead(Version::k1));
  // Of the lines that version 1 stored, only Wavefront's distributions must not be repeated.
  return StoredRecord{line, {1, line.starts_with('!') ? Repeat::kNever : Repeat::kHarmless}};
}

}  // namespace

void append_records(std::string& out, const Records& records) {
  for (Records::Index index = 0; index < records.count(); ++index) {
    const std::string_view bytes = records.bytes(index, index + 1);
    const Records::Run& run = records.run_of(index);
    Header header{.separator = kSeparator};
    header.size = static_cast<std::uint32_t>(bytes.size());
    header.points = run.kind.points | (run.kind.repeat == Repeat::kNever ? kNeverRepeated : 0);
    header.owner = static_cast<std::uint32_t>(run.owner);
    const std::size_t start = out.size();
    out.append(reinterpret_cast<const char*>(&header), sizeof header).append(bytes);
    header.checksum = crc32_of(std::string_view(out).substr(start + kChecksumEnd));
    std::memcpy(&out[start], &header, sizeof header);
  }
}

void append_line(std::string& out, std::string_view line) {
  fmt::format_to(std::back_inserter(out), "{}{:08x} {}", kSeparator, crc32_of(line), line);
}

std::optional<StoredRecord> take_record(std::string_view& stored, Version version) {
  if (version == Version::k1) return take_line(stored);
  const auto record = first_record(stored, version);
  stored.remove_prefix(record ? overhead(version) + record->bytes.size()
                              : size_of_damage(stored, version));
  return record;
}

std::optional<std::uint64_t> read_hex(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace fifomux::spool
