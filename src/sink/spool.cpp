#include "sink/spool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <charconv>
#include <filesystem>

#include "metric/name.hpp"
#include "os/fifo.hpp"

namespace fifomux {
namespace {

constexpr char kRecordMark = '\x1e';
constexpr std::string_view kSegmentEnding = ".v1";
constexpr std::size_t kHexDigits = 16;
constexpr int kPrivate = O_CLOEXEC | O_NOFOLLOW;

std::uint32_t checksum_of(std::string_view text) {
  boost::crc_32_type checksum;
  checksum.process_bytes(text.data(), text.size());
  return checksum.checksum();
}

std::optional<std::uint64_t> read_hex(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

void append_record(std::string& out, std::string_view line) {
  fmt::format_to(std::back_inserter(out), "{}{:08x} {}", kRecordMark, checksum_of(line), line);
}

/// Removes one record, or one stretch of damage, from `bytes`. Returns its line if it is good.
/// A record has a mark at each end, so losing either does no harm to its neighbours.
std::optional<std::string_view> take_record(std::string_view& bytes) {
  std::string_view record = bytes.substr(0, bytes.find(kRecordMark, 1));
  if (record[0] == kRecordMark) {
    record = record.substr(0, std::min(record.find('\n'), record.size() - 1) + 1);
  }
  bytes.remove_prefix(record.size());
  if (record.size() <= Spool::kOverhead || record[0] != kRecordMark || record.back() != '\n') {
    return std::nullopt;
  }
  const std::string_view line = record.substr(Spool::kOverhead);
  if (read_hex(record.substr(1, 8)) != checksum_of(line)) return std::nullopt;
  return line;
}

}  // namespace

Fd lock_spool_directory(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return {};
  Fd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory || !try_lock(directory.get())) return {};
  return directory;
}

std::string spool_name(std::string_view sink_name) {
  std::string name;
  for (const char c : sink_name) {
    if (c != '/') name += is_segment_char(c) || c == '.' || c == '+' ? c : '_';
  }
  shorten(name, 0, kMaxSegment);
  return name;
}

std::string Spool::segment_path(std::uint64_t segment) const {
  return fmt::format("{}/{:016x}{}", directory_, segment, kSegmentEnding);
}

std::optional<Spool::Cursor> Spool::read_cursor() const {
  const Fd file(::open((directory_ + "/cursor").c_str(), O_RDONLY | kPrivate));
  if (!file) return Cursor{};
  std::string bytes;
  if (!read_all(file.get(), bytes) || bytes.empty()) return std::nullopt;
  std::string_view rest = bytes;
  const auto line = take_record(rest);
  if (!line || line->size() != 4 * (kHexDigits + 1)) return std::nullopt;
  const auto field = [&](std::size_t index) {
    return read_hex(line->substr(index * (kHexDigits + 1), kHexDigits)).value_or(0);
  };
  return Cursor{{field(0), field(1)}, {field(2), field(3)}};
}

void Spool::recover_segment(std::uint64_t segment, Bytes extent_size, Recovery& found) {
  const Cursor& cursor = found.cursor;
  std::string bytes;
  const Fd file(::open(segment_path(segment).c_str(), O_RDONLY | kPrivate));
  if (!file || !read_all(file.get(), bytes)) {
    // It stays on the disk, for a run that can read it.
    found.error = fmt::format("cannot read {}: {}", segment_path(segment), error_text());
    return;
  }
  segments_.push_back(segment);
  bool in_damage = false;
  for (std::string_view rest = bytes; !rest.empty();) {
    const Position at{segment, bytes.size() - rest.size()};
    const bool is_marked = rest[0] == kRecordMark;
    const auto line = take_record(rest);
    if (at < cursor.delivered) continue;
    found.damaged += !line && (is_marked || !in_damage) ? 1 : 0;
    in_damage = !line;
    if (!line) continue;
    if (at < cursor.offered && is_unrepeatable(*line)) {
      ++found.in_doubt;
      continue;
    }
    if (found.extents.empty() || found.extents.back().end() != at ||
        found.extents.back().text_size >= extent_size) {
      found.extents.push_back({at});
    }
    Extent& extent = found.extents.back();
    extent.text_size += line->size();
    ++extent.points;
    extent.has_unrepeatable |= is_unrepeatable(*line);
  }
}

Spool::Recovery Spool::recover(Bytes extent_size) {
  Recovery found;
  std::vector<std::uint64_t> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory_, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const auto number =
        name.size() > kHexDigits ? read_hex(name.substr(0, kHexDigits)) : std::nullopt;
    if (!number) continue;
    end_.segment = std::max(end_.segment, *number);
    if (name.substr(kHexDigits) == kSegmentEnding) {
      numbers.push_back(*number);
    } else {
      found.error =
          fmt::format("{} is in a newer format, and is left alone", entry->path().string());
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    found.error = fmt::format("cannot read {}: {}", directory_, error.message());
  }
  std::ranges::sort(numbers);
  // With a damaged cursor, everything is sent again that can safely be.
  found.cursor = read_cursor().value_or(Cursor{{}, {end_.segment + 1, 0}});
  for (const std::uint64_t number : numbers) recover_segment(number, extent_size, found);
  end_.segment =
      std::max({end_.segment, found.cursor.delivered.segment, found.cursor.offered.segment});
  if (found.extents.empty()) clear();
  return found;
}

bool Spool::start_segment() {
  sync();
  if (::mkdir(directory_.c_str(), 0700) != 0 && errno != EEXIST) return false;
  // The cursor gets its place on the disk while there is room.
  if (segments_.empty() && !checkpoint({})) return false;
  end_ = {end_.segment + 1, 0};
  tail_ = Fd(::open(segment_path(end_.segment).c_str(),
                    O_WRONLY | O_APPEND | O_CREAT | O_EXCL | kPrivate, 0600));
  if (!tail_) return false;
  segments_.push_back(end_.segment);
  const Fd directory(::open(directory_.c_str(), O_RDONLY | O_CLOEXEC));
  ::fsync(directory.get());
  return true;
}

std::optional<Spool::Extent> Spool::append(std::string_view lines, Bytes segment_size,
                                           Cursor* cursor) {
  if ((!tail_ || end_.offset >= segment_size) && !start_segment()) return std::nullopt;
  Extent extent{end_, lines.size()};
  std::string records;
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    append_record(records, line);
    ++extent.points;
    extent.has_unrepeatable |= is_unrepeatable(line);
  }
  if (cursor != nullptr) {
    cursor->offered = extent.end();
    if (!checkpoint(*cursor)) return std::nullopt;
  }
  if (!write_all(tail_.get(), records)) {
    // What was written stays in memory too, and must not be found twice.
    const int error = errno;
    if (::ftruncate(tail_.get(), static_cast<off_t>(end_.offset)) != 0 || end_.offset > 0) {
      tail_.reset();
    }
    errno = error;
    return std::nullopt;
  }
  end_ = extent.end();
  return extent;
}

void Spool::sync() {
  if (tail_) ::fsync(tail_.get());
}

std::shared_ptr<Buffer> Spool::load(const Extent& extent) {
  std::string bytes(extent.disk_size(), '\0');
  const Fd file(::open(segment_path(extent.start.segment).c_str(), O_RDONLY | kPrivate));
  if (!file && (errno == EMFILE || errno == ENFILE)) return nullptr;
  const ssize_t size =
      ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(extent.start.offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  auto lines = std::make_shared<Buffer>();
  for (std::string_view rest = bytes; !rest.empty();) {
    if (const auto line = take_record(rest)) lines->append(*line);
  }
  return lines;
}

bool Spool::checkpoint(const Cursor& cursor) {
  // First, since on a full disk this is what makes room.
  while (!segments_.empty() && segments_.front() < cursor.delivered.segment) {
    ::unlink(segment_path(segments_.front()).c_str());
    segments_.erase(segments_.begin());
  }
  std::string record;
  append_record(
      record, fmt::format("{:016x} {:016x} {:016x} {:016x}\n", cursor.delivered.segment,
                          cursor.delivered.offset, cursor.offered.segment, cursor.offered.offset));
  const Fd file(::open((directory_ + "/cursor").c_str(), O_WRONLY | O_CREAT | kPrivate, 0600));
  return file && write_all(file.get(), record) && ::fsync(file.get()) == 0;
}

void Spool::clear() {
  tail_.reset();
  for (const std::uint64_t segment : segments_) ::unlink(segment_path(segment).c_str());
  segments_.clear();
  ::unlink((directory_ + "/cursor").c_str());
  ::rmdir(directory_.c_str());
}

}  // namespace fifomux
