#include "parse/lines/line_cutter.hpp"

#include <utility>

#include "base/words.hpp"
#include "metric/mark.hpp"

namespace fifomux {
namespace {

// Copying this much is quicker than handling it in two cuts.
constexpr std::size_t kSmallPiece = 512;

std::string_view take_prefix(std::string_view& bytes, std::size_t size) {
  const std::string_view prefix = bytes.substr(0, size);
  bytes.remove_prefix(prefix.size());
  return prefix;
}

}  // namespace

std::string LineCutter::take_unfinished() { return std::exchange(unfinished_, {}); }

/// The unfinished line, and then `rest`.
LineCutter::Cut LineCutter::copy_to(std::string& buffer, Cut::Kind kind, std::string_view rest) {
  buffer.assign(take_unfinished()).append(rest);
  return {kind, add_padding(buffer)};
}

std::optional<LineCutter::Cut> LineCutter::next(std::string_view& bytes, std::string& buffer) {
  if (passing_over_) {
    passing_over_ = bytes.find('\n') == kNowhere;
    take_until(bytes, '\n');
  }
  if (bytes.empty()) return std::nullopt;

  const std::size_t first_end = bytes.find('\n');
  if (first_end == kNowhere) {
    const std::size_t room =
        limit_for(unfinished_.empty() ? bytes : unfinished_) - unfinished_.size();
    const std::string_view start = std::exchange(bytes, {});
    passing_over_ = start.size() > room;
    if (passing_over_) return copy_to(buffer, Cut::Kind::kTooLong, start.substr(0, room));
    unfinished_ += start;
    return std::nullopt;
  }

  if (bytes.size() <= kSmallPiece) {
    return copy_to(buffer, Cut::Kind::kLines, take_prefix(bytes, bytes.rfind('\n') + 1));
  }
  const std::size_t padded = bytes.size() - kLinePadding;
  if (!unfinished_.empty() || first_end >= padded) {
    return copy_to(buffer, Cut::Kind::kLines, take_prefix(bytes, first_end + 1));
  }
  return Cut{Cut::Kind::kLines, take_prefix(bytes, bytes.rfind('\n', padded - 1) + 1)};
}

namespace {

/// Where the first mark begins, even if the end of `bytes` cuts its opening short.
std::size_t start_of_mark(std::string_view bytes) {
  std::size_t at = bytes.find('\0');
  while (at != kNowhere && !mark::kOpening.starts_with(bytes.substr(at, mark::kOpening.size()))) {
    at = bytes.find('\0', at + 1);
  }
  return at;
}

}  // namespace

std::string MarkCutter::take_unfinished() {
  if (unfinished_.size() >= mark::kOpening.size()) unfinished_.clear();
  return std::exchange(unfinished_, {});
}

std::optional<MarkCutter::Cut> MarkCutter::next(std::string_view& bytes, std::string& buffer) {
  if (bytes.empty()) return std::nullopt;
  if (unfinished_.empty()) {
    const std::string_view text = bytes.substr(0, start_of_mark(bytes));
    bytes.remove_prefix(text.size());
    if (!text.empty()) return Cut{text};
  } else if (unfinished_.size() < mark::kOpening.size()) {
    const std::string_view rest = mark::kOpening.substr(unfinished_.size());
    if (!rest.starts_with(bytes.substr(0, rest.size()))) return Cut{buffer = take_unfinished()};
  }
  const bool is_whole = bytes.find('\n') != kNowhere;
  unfinished_ += take_until(bytes, '\n').substr(0, mark::kLongest + 1 - unfinished_.size());
  if (!is_whole) return std::nullopt;
  return Cut{buffer = std::exchange(unfinished_, {}), true};
}

}  // namespace fifomux
