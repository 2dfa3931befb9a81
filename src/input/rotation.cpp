#include "input/rotation.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/number.hpp"
#include "base/text.hpp"

namespace fifomux {
namespace {

bool take_ending(std::string_view& name, std::initializer_list<std::string_view> endings) {
  const auto* found = std::ranges::find_if(endings, [&](std::string_view each) {
    return name.size() > each.size() && name.ends_with(each);
  });
  if (found != endings.end()) name.remove_suffix(found->size());
  return found != endings.end();
}

/// Such as 20310304, 2031-03-04T09:15 or a count of seconds.
bool is_date(std::string_view text) {
  return !text.empty() && is_digit(text.front()) && is_digit(text.back()) &&
         text.find_first_not_of("0123456789-_.:T") == std::string_view::npos &&
         std::ranges::all_of(text.substr(0, 4), is_digit) &&
         std::ranges::count_if(text, is_digit) >= 8;
}

}  // namespace

std::optional<Rotation> read_rotation(std::string_view name) {
  const bool is_compressed =
      take_ending(name, {".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip", ".Z"});
  if (take_ending(name, {".old", ".bak", "~"})) return Rotation{name, 0, is_compressed};
  // logrotate's `extension` stays at the end. Any other ending is a metric's, as in cpu.1.idle.
  std::string_view stem = name;
  take_ending(stem, {".log", ".txt", ".out", ".dat", ".csv", ".tsv", ".json", ".jsonl", ".trace"});
  for (std::size_t at = 1; (at = stem.find_first_of("-._", at)) != std::string_view::npos; ++at) {
    const std::string_view ending = stem.substr(at + 1);
    const auto age = is_date(ending) ? 0 : stem[at] == '.' ? parse_int64(ending) : std::nullopt;
    if (age) return Rotation{stem.substr(0, at), *age, is_compressed, name.substr(stem.size())};
  }
  return is_compressed ? std::optional(Rotation{name, 0, true}) : std::nullopt;
}

}  // namespace fifomux
