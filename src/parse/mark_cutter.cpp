#include "parse/mark_cutter.hpp"

#include <algorithm>
#include <utility>

#include "metric/mark.hpp"
#include "parse/text.hpp"

namespace fifomux {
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
