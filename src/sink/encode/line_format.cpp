#include "sink/encode/line_format.hpp"

namespace fifomux {

std::string LineFormat::head(const Origin& origin, std::string_view aggregation) const {
  return name_head(origin, aggregation);
}

std::string LineFormat::shortened(const SeriesText& text, std::string_view suffix) const {
  return std::string(text.name).append(suffix).append(text.before_value);
}

std::string name_head(const Origin& origin, std::string_view aggregation, std::string_view source) {
  std::string head;
  for (const std::string_view part :
       {std::string_view(origin.prefix), source, std::string_view(origin.path), aggregation}) {
    if (!part.empty()) head.append(head.empty() ? "" : ".").append(part);
  }
  return head;
}

std::string with_path(std::string head, const SeriesName& name) {
  if (!name.path.empty()) head.append(".").append(name.path);
  return head;
}

std::string time_text(Timestamp time) { return std::to_string(time.time_since_epoch().count()); }

bool is_unicode_space(char32_t code) {
  return code == ' ' || code == 0xA0 || code == 0x1680 || code == 0x180E ||
         (code >= 0x2000 && code <= 0x200A) || code == 0x202F || code == 0x205F || code == 0x3000;
}

}  // namespace fifomux
