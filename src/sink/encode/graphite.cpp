#include <fmt/format.h>

#include <algorithm>

#include "metric/name.hpp"
#include "sink/encode/line_format.hpp"

namespace fifomux {
namespace {

// A name becomes a path on carbon's disk, and a line over 16384 bytes ends the connection.
constexpr std::size_t kLongestPath = 2048;
constexpr std::size_t kLongestTagValue = 600;
static_assert(kLongestPath + 21 * (66 + kLongestTagValue) + 2 * Number::kMaxText < 16384,
              "20 tags and the source");

void append_graphite_tag(std::string& out, std::string_view name, std::string_view value) {
  out.append(";").append(name).append("=");
  const std::size_t start = out.size();
  append_legal(out, value, [](Character c) {
    return c.is_printable() && c.code != ';' && !is_unicode_space(c.code);
  });
  if (out[start] == '~') out[start] = '_';
  shorten(out, start, kLongestTagValue);
  // carbon reads a name that ends like this in another syntax.
  if (out.ends_with("\"}")) out.back() = '_';
}

class GraphiteFormat final : public LineFormat {
 public:
  explicit GraphiteFormat(bool tagged) : tagged_(tagged) {}

  [[nodiscard]] std::string head(const Origin& origin,
                                 std::string_view aggregation) const override {
    std::string source;
    if (!tagged_) append_segment(source, origin.source);
    return legal_path(name_head(origin, aggregation, source));
  }

  void render(const std::string& head, const SeriesCatalog& catalog, const SeriesName& name,
              RenderedSeries& out) const override {
    out.name = with_path(head, name);
    std::string& tags = out.before_value;
    if (tagged_) append_tag(tags, "source", catalog.origin().source);
    for_each_tag(catalog, name, [&](std::string_view tag, std::string_view value) {
      append_tag(tags, tag, value);
    });
    out.longest_name = kLongestPath - std::min(tagged_ ? 0 : tags.size(), kLongestPath);
    tags += ' ';
    out.ending = "\n";
  }

  [[nodiscard]] std::string after_value(const Origin& /*origin*/, Timestamp time) const override {
    return ' ' + time_text(time);
  }

  [[nodiscard]] std::string shortened(const SeriesText& text,
                                      std::string_view suffix) const override {
    std::string name = std::string(text.name).append(suffix);
    // Tags that are segments are part of the name.
    const std::size_t in_name = tagged_ ? 0 : text.before_value.size() - 1;
    name += text.before_value.substr(0, in_name);
    if (name.size() > kLongestPath) {
      shorten(name, 0, kLongestPath);
      name = legal_path(name);
    }
    return name.append(text.before_value.substr(in_name));
  }

 private:
  void append_tag(std::string& out, std::string_view name, std::string_view value) const {
    tagged_ ? append_graphite_tag(out, name, value) : append_segment(out += '.', value);
  }

  bool tagged_;
};

}  // namespace

std::unique_ptr<LineFormat> graphite_format(GraphiteTags tags) {
  return std::make_unique<GraphiteFormat>(tags == GraphiteTags::kAsTags);
}

}  // namespace fifomux
