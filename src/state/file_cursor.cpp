#include "state/file_cursor.hpp"

#include <unistd.h>

#include <algorithm>
#include <optional>

#include "os/file.hpp"

namespace fifomux {
namespace {

// More than a banner and a header, which every rotation may have.
constexpr std::size_t kHeadSize = 1024;
constexpr std::size_t kTailSize = 512;
// Two NULs, since a single one begins a mark.
constexpr std::string_view kHole{"\0\0", 2};

std::optional<std::string> read_at(int fd, Bytes offset, Bytes size) {
  std::string bytes(size, '\0');
  const ssize_t count = ::pread(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (count < 0) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

}  // namespace

FileCursor::Read FileCursor::read(int fd, Bytes most) const {
  using Outcome = Read::Outcome;
  // In one call with the tail, so that no truncation can come between the check and the bytes.
  const Bytes overlap = std::max<Bytes>(tail.size(), offset > 0 ? 1 : 0);
  auto bytes = read_at(fd, offset - overlap, overlap + most);
  if (!bytes) return {Outcome::kFailed};
  if (bytes->size() < overlap || !bytes->starts_with(tail)) return {Outcome::kTruncated};
  bytes->erase(0, overlap);
  if (bytes->starts_with(kHole)) return {Outcome::kHole};
  bytes->resize(std::min(bytes->size(), bytes->find(kHole)));
  return {bytes->empty() ? Outcome::kEnd : Outcome::kBytes, std::move(*bytes)};
}

void FileCursor::advance(std::string_view bytes) {
  if (head.empty()) head_offset = offset;
  if (head_offset + head.size() == offset) head += bytes.substr(0, kHeadSize - head.size());
  offset += bytes.size();
  tail += bytes.substr(bytes.size() - std::min(bytes.size(), kTailSize));
  tail.erase(0, tail.size() - std::min(tail.size(), kTailSize));
}

Bytes FileCursor::skip_hole(int fd, Bytes most) {
  tail.clear();
  offset = start_of_data(fd, offset);
  const std::string bytes = read_at(fd, offset, most).value_or("");
  const Bytes skipped = std::min(bytes.size(), bytes.find_first_not_of('\0'));
  offset += skipped;
  return skipped;
}

void FileCursor::learn_head_and_tail(int fd, Bytes size) {
  if (offset == kEnd) offset = size;
  if (!head.empty() || offset == 0) return;
  const Bytes tail_size = std::min<Bytes>(offset, kTailSize);
  tail = read_at(fd, offset - tail_size, tail_size).value_or("");
  if (tail.size() != tail_size) tail.clear();
  tail.erase(0, tail.rfind(kHole) == std::string::npos ? 0 : tail.rfind(kHole) + kHole.size());
  head_offset = std::min(start_of_data(fd, 0), offset);
  head = read_at(fd, head_offset, std::min<Bytes>(offset - head_offset, kHeadSize)).value_or("");
}

bool FileCursor::begins_like(int fd) const {
  const std::string start = read_at(fd, head_offset, head.size()).value_or("");
  return !start.empty() && head.starts_with(start);
}

}  // namespace fifomux
