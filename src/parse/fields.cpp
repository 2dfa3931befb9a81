#include "parse/fields.hpp"

#include <algorithm>

#include "parse/cell.hpp"
#include "parse/text.hpp"

namespace fifomux {
namespace {

template <typename Take>
Fields split_with(Take take_one, std::string_view line) {
  Fields fields;
  for (line = trim(line); !line.empty();) fields.push_back(take_one(line));
  return fields;
}

}  // namespace

Fields split_words(std::string_view line) { return split_with(take_word, line); }

Fields split_at_gaps(std::string_view line) { return split_with(take_field, line); }

Fields split_at(char separator, std::string_view line) {
  Fields fields;
  for (std::size_t end = 0; end != kNowhere; line.remove_prefix(end + 1)) {
    end = line.find(separator);
    fields.push_back(trim(line.substr(0, end)));
  }
  return fields;
}

bool values_are_numbers(const Fields& fields, const Layout& layout) {
  return std::ranges::equal(fields, layout.roles, [&](std::string_view field, Layout::Role role) {
    return role != Layout::Role::kValue || is_number(field) ||
           (layout.spelling == Layout::Spelling::kLocal && read_local_number(field));
  });
}

}  // namespace fifomux
