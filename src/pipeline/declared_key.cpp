#include "pipeline/declared_key.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "metric/stack.hpp"
#include "parse/tracers/stack_key.hpp"

namespace fifomux {
namespace {

bool names_symbol(std::string_view name) {
  return name == "ufunc" || name == "usym" || name == "umod";
}

bool has_symbols(const mark::Aggregation& aggregation) {
  return !aggregation.names_itself && aggregation.keys &&
         std::ranges::any_of(*aggregation.keys, names_symbol);
}

/// fifomux-run may have had DTrace print "module`function+0x2c" for these.
KeyBuilder with_symbols(Key key, const std::vector<std::string>& names) {
  const bool is_whole = key.part_count() == names.size();
  KeyBuilder cut;
  for (std::size_t at = 0; const std::string_view part : key.parts()) {
    const std::string_view name = is_whole ? std::string_view(names[at++]) : "ufunc";
    const std::string_view own =
        names_symbol(name) ? part.substr(0, name == "umod" ? part.find('`') : part.rfind("+0x"))
                           : part;
    cut.add_part(is_whole && names_symbol(name) ? name_of_frame(own) : own);
  }
  if (!key.folded_stack().empty()) {
    cut.add_stack(key.folded_stack(), stable_hash(key.bytes()), key.depths());
  }
  return cut;
}

}  // namespace

std::optional<KeyBuilder> key_as_declared(Key key, const mark::Aggregation& aggregation) {
  if (!aggregation.keys) return std::nullopt;
  const std::vector<std::string>& names = *aggregation.keys;
  // fifomux-run may have given it one.
  if (names.empty()) return key.empty() ? std::nullopt : std::optional(KeyBuilder());
  // An empty stack prints like no key at all.
  if (key.empty()) {
    StackKey stack;
    stack.end_stack_even_if_empty();
    return stack.finish();
  }
  return has_symbols(aggregation) ? std::optional(with_symbols(key, names)) : std::nullopt;
}

bool are_as_declared(std::span<const HashedKey> keys, const mark::Aggregation& aggregation) {
  if (!aggregation.keys) return true;
  const auto fits = [is_keyless = aggregation.keys->empty()](const HashedKey& each) {
    return each.key.empty() == is_keyless;
  };
  return !has_symbols(aggregation) && std::ranges::all_of(keys, fits);
}

}  // namespace fifomux
