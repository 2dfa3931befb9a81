#include "parse/lines/line_filter.hpp"

#include <algorithm>
#include <string>

#include "base/byte_masks.hpp"
#include "base/words.hpp"

namespace fifomux {
namespace {

// The search goes in pieces that grow from kFirstPiece, so that little is searched twice where
// lines often match. It stops after kLookAhead bytes, so that the scanner still finds them in the
// cache.
constexpr std::size_t kFirstPiece = 128;
constexpr std::size_t kLookAhead = 16384;
// Searching for more of Pattern::required_substrings() costs as much as running the regular
// expression.
constexpr std::size_t kMostSubstrings = 12;
constexpr char kCaseBit = 0x20;

std::size_t start_of_line(std::string_view lines, std::size_t at) {
  return lines.substr(0, at).rfind('\n') + 1;
}

/// The first place at which `substring` may stand in any case, or else the size of `text`.
std::size_t find_substring(std::string_view text, std::string_view substring) {
  substring = substring.substr(0, 16);
  const auto folded = [](char c) { return static_cast<char>(c | kCaseBit); };
  const char first = folded(substring.front());
  const char last = folded(substring.back());
  return run_hot([=](auto cpu) {
    for (std::size_t at = 0; at < text.size(); at += 32) {
      const char* bytes = text.data() + at;
      Word found = thirty_two_equal(cpu, bytes, first, kCaseBit) &
                   thirty_two_equal(cpu, bytes + substring.size() - 1, last, kCaseBit);
      for (; found != 0; found &= found - 1) {
        const std::string_view there(bytes + first_bit(found), substring.size());
        if (std::ranges::equal(there, substring, {}, folded, folded)) {
          return std::min(at + first_bit(found), text.size());
        }
      }
    }
    return text.size();
  });
}

std::size_t find_non_ascii(std::string_view text) {
  return run_hot([=](auto cpu) {
    for (std::size_t at = 0; at < text.size(); at += 32) {
      const Word found = thirty_two_between(cpu, text.data() + at, 0, 127) ^ lowest_bits(32);
      if (found != 0) return std::min(at + first_bit(found), text.size());
    }
    return text.size();
  });
}

/// The start of the first line in which `pattern` could be found, by its substrings alone.
std::size_t find_possible_match(std::string_view lines, const Pattern& pattern) {
  if (pattern.required_substrings().empty() ||
      pattern.required_substrings().size() > kMostSubstrings) {
    return 0;
  }
  // find_substring() ignores case only in ASCII, so a line with any other byte may match.
  std::size_t at = find_non_ascii(lines);
  for (const std::string& substring : pattern.required_substrings()) {
    at = find_substring(lines.substr(0, at), substring);
  }
  return start_of_line(lines, at);
}

/// The lines before the first that `matches`, which is asked only of those that `seek` stops at.
template <typename Seek, typename Matches>
std::string_view lines_before(std::string_view lines, Seek seek, Matches matches) {
  for (std::string_view rest = lines;;) {
    rest.remove_prefix(seek(rest));
    const std::string_view before = lines.substr(0, lines.size() - rest.size());
    if (rest.empty() || matches(take_until(rest, '\n'))) return before;
  }
}

std::string_view lines_before(std::string_view lines, const Pattern& pattern) {
  return lines_before(
      lines, [&](std::string_view rest) { return find_possible_match(rest, pattern); },
      [&](std::string_view line) { return pattern.found_in(line); });
}

std::string_view lines_before(std::string_view lines, const std::string& end) {
  return lines_before(
      lines, [&](std::string_view rest) { return start_of_line(rest, find_substring(rest, end)); },
      [&](std::string_view line) { return trim(line) == end; });
}

std::string_view ordinary_lines(std::string_view lines, const ParseSettings& settings) {
  if (!settings.end.empty()) lines = lines_before(lines, settings.end);
  if (settings.ignore) lines = lines_before(lines, *settings.ignore);
  for (const Section& section : settings.sections) {
    if (section.title) lines = lines_before(lines, *section.title);
  }
  return lines;
}

}  // namespace

std::size_t size_of_ordinary_lines(std::string_view lines, const ParseSettings& settings) {
  const bool has_titles = !settings.sections.empty() && settings.sections.front().title;
  if (!settings.ignore && settings.end.empty() && !has_titles) return lines.size();
  std::size_t size = 0;
  while (size < std::min(lines.size(), kLookAhead)) {
    const std::size_t end =
        lines.find('\n', std::min(size * 4 + kFirstPiece, lines.size() - 1)) + 1;
    size += ordinary_lines(lines.substr(size, end - size), settings).size();
    if (size < end) break;
  }
  return size;
}

}  // namespace fifomux
