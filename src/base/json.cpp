#include "base/json.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace fifomux {

void append_json(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.code == '"' || character.code == '\\') out += '\\';
    if (character.is_printable()) {
      out += text.substr(0, character.size);
    } else if (character.code == Character::kInvalid) {
      out += '_';
    } else {
      out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(character.code));
    }
    text.remove_prefix(character.size);
  }
  out += '"';
}

}  // namespace fifomux
