#include "sink/queue/spool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <cstdio>
#include <filesystem>

#include "metric/name.hpp"
#include "os/file.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kHexDigits = 16;
constexpr int kOpenFlags = O_CLOEXEC | O_NOFOLLOW;

bool ensure_directory(const std::string& path) {
  return ::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST;
}

}  // namespace

Fd lock_spool_directory(const std::string& path) {
  if (!ensure_directory(path)) return {};
  Fd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory || !try_lock(directory.get())) return {};
  return directory;
}

std::string spool_name(std::string_view sink_name) {
  std::string name;
  for (const char c : boost::erase_first_copy(std::string(sink_name), "//")) {
    name += is_segment_char(c) || c == '.' || c == '+' ? c : '_';
  }
  shorten(name, 0, kMaxSegment);
  return name;
}

std::vector<std::string> stranded_spools(const std::string& path,
                                         const std::vector<std::string>& sink_names) {
  std::vector<std::string> names;
  std::ranges::transform(sink_names, std::back_inserter(names), spool_name);
  std::vector<std::string> warnings;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    // The cursor is there for as long as any record waits.
    if (std::ranges::count(names, name) > 0 ||
        ::access((entry->path() / "cursor").c_str(), F_OK) != 0) {
      continue;
    }
    const auto format_of = [](std::string_view each) {
      return each.substr(0, each.find_first_of("+_"));
    };
    std::vector<std::string> heirs;
    std::ranges::copy_if(names, std::back_inserter(heirs),
                         [&](const auto& each) { return format_of(each) == format_of(name); });
    warnings.push_back(fmt::format(
        "{}: points wait in this spool, whose sink is no longer configured; to send them, {}; or "
        "else remove it{}",
        entry->path().string(),
        heirs.empty() ? "add that sink again"
                      : fmt::format("stop fifomux, and rename it to {}", fmt::join(heirs, " or ")),
        format_of(name) == "prometheus" ? "; Prometheus itself refuses them once it has newer "
                                          "samples, unless it has an out_of_order_time_window"
                                        : ""));
  }
  return warnings;
}

std::string Spool::path_of(Segment segment) const {
  return fmt::format("{}/{:016x}.v{}", directory_, segment.number,
                     static_cast<int>(segment.version));
}

std::optional<Spool::Cursor> Spool::read_cursor() const {
  const Fd file(::open(cursor_path().c_str(), O_RDONLY | kOpenFlags));
  if (!file) return Cursor{};
  std::string bytes;
  if (!read_all(file.get(), bytes) || bytes.empty()) return std::nullopt;
  std::string_view rest = bytes;
  const auto line = spool::take_record(rest, spool::Version::k1);
  if (!line || line->bytes.size() != 4 * (kHexDigits + 1)) return std::nullopt;
  const auto field = [&](std::size_t index) {
    return spool::read_hex(line->bytes.substr(index * (kHexDigits + 1), kHexDigits)).value_or(0);
  };
  return Cursor{{field(0), field(1)}, {field(2), field(3)}};
}

void Spool::recover_segment(Segment segment, Bytes extent_size, Recovery& found) {
  std::string bytes;
  const Fd file(::open(path_of(segment).c_str(), O_RDONLY | kOpenFlags));
  if (!file || !read_all(file.get(), bytes)) {
    // It stays on the disk, for a run that can read it.
    found.error = fmt::format("cannot read {}: {}", path_of(segment), error_text());
    return;
  }
  segments_.push_back(segment);
  for (std::string_view rest = bytes; !rest.empty();) {
    const Position at{segment.number, bytes.size() - rest.size()};
    const auto record = spool::take_record(rest, segment.version);
    if (at < found.cursor.delivered) continue;
    if (!record) {
      ++found.damaged;
      continue;
    }
    if (at < found.cursor.offered && record->kind.repeat == Repeat::kNever) {
      found.in_doubt += record->kind.points;
      continue;
    }
    if (found.extents.empty() || found.extents.back().end() != at ||
        found.extents.back().size >= extent_size) {
      found.extents.push_back({.start = at, .version = segment.version});
    }
    Extent& extent = found.extents.back();
    extent.size += record->bytes.size() + spool::overhead(segment.version);
    ++extent.records;
    add_share(extent.shares, {record->owner, 1, record->kind.points,
                              static_cast<std::uint32_t>(record->bytes.size())});
  }
}

Spool::Recovery Spool::recover(Bytes extent_size) {
  Recovery found;
  std::vector<Segment> segments;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory_, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const auto number =
        name.size() > kHexDigits ? spool::read_hex(name.substr(0, kHexDigits)) : std::nullopt;
    if (!number) continue;
    end_.segment = std::max(end_.segment, *number);
    const std::string ending = name.substr(kHexDigits);
    if (ending == ".v1" || ending == ".v2" || ending == ".v3") {
      segments.push_back({*number, static_cast<spool::Version>(ending.back() - '0')});
    } else {
      found.error =
          fmt::format("{} is in a newer format, and is left alone", entry->path().string());
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    found.error = fmt::format("cannot read {}: {}", directory_, error.message());
  }
  std::ranges::sort(segments, {}, &Segment::number);
  // With a damaged cursor, everything is sent again that can safely be.
  found.cursor = read_cursor().value_or(Cursor{{}, {end_.segment + 1, 0}});
  for (const Segment segment : segments) recover_segment(segment, extent_size, found);
  end_.segment =
      std::max({end_.segment, found.cursor.delivered.segment, found.cursor.offered.segment});
  if (found.extents.empty()) clear();
  return found;
}

bool Spool::start_segment() {
  sync();
  if (!ensure_directory(directory_)) return false;
  // The cursor gets its place on the disk while there is room.
  if (segments_.empty() && !checkpoint({})) return false;
  end_ = {end_.segment + 1, 0};
  tail_ = Fd(::open(path_of({end_.segment}).c_str(),
                    O_WRONLY | O_APPEND | O_CREAT | O_EXCL | kOpenFlags, 0600));
  if (!tail_) return false;
  segments_.push_back({end_.segment});
  const Fd directory(::open(directory_.c_str(), O_RDONLY | O_CLOEXEC));
  ::fsync(directory.get());
  return true;
}

std::optional<Spool::Extent> Spool::append(const Records& records, Bytes segment_size,
                                           Cursor* cursor) {
  if ((!tail_ || end_.offset >= segment_size) && !start_segment()) return std::nullopt;
  std::string stored;
  spool::append_records(stored, records);
  Extent extent{end_, stored.size(), records.count(), records.shares()};
  if (cursor != nullptr) {
    if (!checkpoint({cursor->delivered, extent.end()})) return std::nullopt;
    cursor->offered = extent.end();
  }
  if (!write_all(tail_.get(), stored)) {
    // The records stay in memory and will be written again, so the part that was written must go.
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

std::shared_ptr<Records> Spool::load(const Extent& extent) const {
  std::string bytes(extent.size, '\0');
  const Fd file(
      ::open(path_of({extent.start.segment, extent.version}).c_str(), O_RDONLY | kOpenFlags));
  if (!file && (errno == EMFILE || errno == ENFILE)) return nullptr;
  const ssize_t size =
      ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(extent.start.offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  auto records = std::make_shared<Records>(bytes.size());
  for (std::string_view rest = bytes; !rest.empty();) {
    const auto record = spool::take_record(rest, extent.version);
    if (!record || !std::ranges::binary_search(extent.shares, record->owner, {}, &Share::owner)) {
      continue;
    }
    records->set_owner(record->owner);
    records->add(record->bytes, record->kind);
  }
  return records;
}

void Spool::compact(std::uint64_t segment, std::vector<Extent>& extents) {
  const auto found = std::ranges::find(segments_, segment, &Segment::number);
  if (found == segments_.end()) return;
  if (segment == end_.segment) tail_.reset();
  if (extents.empty()) {
    ::unlink(path_of(*found).c_str());
    segments_.erase(found);
    return;
  }
  // An older one would change its name, which takes two steps. It has one owner, and goes soon.
  if (found->version != spool::Version::k3) return;
  std::string stored;
  std::vector<Extent> moved;
  for (const Extent& extent : extents) {
    const auto records = load(extent);
    // Damage is counted when its chunk is loaded.
    if (!records || records->count() != total_of(extent.shares).records) return;
    const Position start{segment, stored.size()};
    spool::append_records(stored, *records);
    moved.push_back({start, stored.size() - start.offset, records->count(), extent.shares});
  }
  const Fd file(::open(draft_path().c_str(), O_WRONLY | O_CREAT | O_TRUNC | kOpenFlags, 0600));
  if (file && write_all(file.get(), stored) && ::fsync(file.get()) == 0 &&
      std::rename(draft_path().c_str(), path_of(*found).c_str()) == 0) {
    extents = std::move(moved);
  }
  ::unlink(draft_path().c_str());
}

void Spool::remove_segments_before(std::uint64_t number) {
  while (!segments_.empty() && segments_.front().number < number) {
    ::unlink(path_of(segments_.front()).c_str());
    segments_.erase(segments_.begin());
  }
}

bool Spool::checkpoint(const Cursor& cursor) {
  std::string record;
  spool::append_line(
      record, fmt::format("{:016x} {:016x} {:016x} {:016x}\n", cursor.delivered.segment,
                          cursor.delivered.offset, cursor.offered.segment, cursor.offered.offset));
  const Fd file(::open(cursor_path().c_str(), O_WRONLY | O_CREAT | kOpenFlags, 0600));
  return file && write_all(file.get(), record) && ::fsync(file.get()) == 0;
}

void Spool::clear() {
  tail_.reset();
  remove_segments_before(UINT64_MAX);
  ::unlink(cursor_path().c_str());
  ::unlink(draft_path().c_str());
  ::rmdir(directory_.c_str());
}

}  // namespace fifomux
