#include "metric/key.hpp"

namespace fifomux {

void append_key(std::string& keys, std::string_view key) {
  if (!keys.empty()) keys += '\n';
  std::size_t at = keys.size();
  keys += key.empty() ? kEmptyKey : key;
  while ((at = keys.find('\n', at)) != std::string::npos) keys[at] = '\r';
}

std::string_view folded_stack(std::string_view keys) {
  const std::size_t mark = keys.find(kDetailMark);
  if (mark == std::string_view::npos) return {};
  std::string_view detail = keys.substr(mark + kDetailMark.size());
  if (!detail.starts_with(kStackMark)) return {};
  detail.remove_prefix(1);
  return take_until(detail, '\n');
}

}  // namespace fifomux
