#include "sink/variables.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>

#include "metric/name.hpp"
#include "base/text.hpp"

namespace fifomux {

std::string value_of_variable(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value != nullptr ? boost::trim_copy(std::string(value)) : "";
}

std::vector<Tag> pairs_in_variable(const std::string& variable) {
  const std::string text = value_of_variable(variable);
  std::vector<Tag> pairs;
  for (std::string_view list = text; !list.empty();) {
    const std::string pair = boost::trim_copy(std::string(take_until(list, ',')));
    if (pair.empty()) continue;
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) throw malformed_pairs(variable);
    pairs.push_back({boost::trim_copy(pair.substr(0, equals)),
                     percent_decoded(boost::trim_copy(pair.substr(equals + 1)))});
  }
  return pairs;
}

SettingError malformed_pairs(const std::string& variable) {
  return SettingError{variable + " must hold NAME=VALUE, with commas between several"};
}

}  // namespace fifomux
