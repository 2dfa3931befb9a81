#include "yaml/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace fifomux {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + ((from | 0x20) == (b[i - 1] | 0x20) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// Where the closing quote is, or 0 if there is none. A quote inside a word closes nothing.
std::size_t end_of_quote(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('"', at)) != std::string_view::npos; ++at) {
    if (at + 1 == text.size() || text.substr(at + 1, 1).find_first_of(" ;,:?})") == 0) return at;
  }
  return 0;
}

}  // namespace

std::string unknown_word(std::string_view kind, std::string_view word,
                         const std::vector<std::string>& known, std::string_view manual) {
  constexpr std::size_t kLongestCompared = 64;
  constexpr std::size_t kMostListed = 5;
  const auto distance_to = [&](const std::string& candidate) {
    return edit_distance(word.substr(0, kLongestCompared), candidate);
  };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance_to);
  const std::string start = fmt::format("unknown {} \"{}\"", kind, word);
  if (distance_to(nearest) * 2 <= nearest.size()) {
    return fmt::format("{}; did you mean \"{}\"?", start, nearest);
  }
  if (known.size() <= kMostListed) return fmt::format("{}; use {}", start, fmt::join(known, ", "));
  return fmt::format("{}; see {}", start, manual);
}

std::string with_short_quotes(std::string_view message) {
  constexpr std::size_t kLongestQuote = 80;
  constexpr std::size_t kLongestMessage = 600;
  std::string out;
  for (std::size_t start = 0; (start = message.find('"')) != std::string_view::npos;) {
    out += message.substr(0, start + 1);
    message.remove_prefix(start + 1);
    const std::string_view quoted = message.substr(0, end_of_quote(message));
    const std::size_t shown = std::min(quoted.find('\n'), kLongestQuote);
    out.append(quoted.substr(0, shown)).append(shown < quoted.size() ? "..." : "");
    message.remove_prefix(quoted.size());
    if (!message.starts_with('"')) continue;
    out += '"';
    message.remove_prefix(1);
  }
  out += message;
  // What is quoted may have quotes of its own. The place is at the start, the remedy at the end.
  if (out.size() > kLongestMessage) out.replace(200, out.size() - 400, "...");
  return out;
}

}  // namespace fifomux
