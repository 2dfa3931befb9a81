#include "yaml/value.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "metric/name.hpp"

namespace fifomux {

void Value::check_length(std::size_t length) {
  constexpr std::size_t kLongest = 4096;
  if (length <= kLongest) return;
  throw SettingError(fmt::format("it has {} items, and may have {}; shorten it", length, kLongest));
}

const std::string& Value::text() const {
  if (kind == Kind::kText) return scalar;
  throw SettingError(kind == Kind::kNothing
                         ? "it has no value; give one, or remove it"
                         : "it takes a single value; put text with [ { or : in quotes");
}

std::vector<Value> Value::each() const {
  if (kind == Kind::kNothing) return {};
  return kind == Kind::kList ? items : std::vector<Value>{*this};
}

std::vector<std::string> Value::words() const {
  std::vector<std::string> found;
  for (const Value& item : each()) {
    for (std::string_view rest = item.text(); !rest.empty();) {
      std::string_view word = take_until(rest, ',');
      word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
      found.emplace_back(word.substr(0, word.find_last_not_of(' ') + 1));
    }
  }
  if (found.empty()) throw SettingError("the list is empty; fill it, or remove it");
  check_length(found.size());
  return found;
}

const std::vector<Value>& Value::members() const {
  if (kind == Kind::kMap || kind == Kind::kNothing) return items;
  throw SettingError("it must be a map; write key: value, with a space after the colon");
}

std::string Value::show() const {
  std::string out;
  if (kind == Kind::kText) {
    const bool is_bare =
        !scalar.empty() && scalar.back() != ':' && std::ranges::all_of(scalar, [](char c) {
          return is_segment_char(c) || c == '.' || c == '/' || c == ':' || c == '+' || c == '=';
        });
    is_bare ? static_cast<void>(out = scalar) : append_json(out, scalar);
    return out;
  }
  for (const Value& item : items) {
    out += (out.empty() ? "" : ", ") + (kind == Kind::kMap ? item.key + ": " : "") + item.show();
  }
  return kind == Kind::kMap ? '{' + out + '}' : '[' + out + ']';
}

}  // namespace fifomux
