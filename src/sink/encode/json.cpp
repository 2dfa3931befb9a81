#include "metric/name.hpp"
#include "sink/encode/formats.hpp"

namespace fifomux {
namespace {

/// One object a line. Names are made of characters that need no escape.
class JsonFormat final : public LineFormat {
 public:
  [[nodiscard]] Frame frame(const Origin& origin, std::string_view aggregation) const override {
    Frame frame{R"({"name":")" + name_head(origin, aggregation)};
    for (const Tag& tag : origin.tags) append_member(frame.fixed_tags, tag.name, tag.value);
    return frame;
  }

  void render(const Frame& frame, const SeriesCatalog& catalog, const SeriesName& name,
              RenderedSeries& out) const override {
    out.name = with_path(frame.head, name);
    out.before_value = R"(","value":)";
    for_each_tag(catalog, name, [&](std::string_view tag, std::string_view value) {
      append_member(out.ending, tag, value);
    });
    if (!out.ending.empty() && !frame.fixed_tags.empty()) out.ending += ',';
    out.ending.append(frame.fixed_tags).append("}}\n");
  }

  [[nodiscard]] std::string after_value(const Origin& origin, Timestamp time) const override {
    std::string text = R"(,"time":)" + time_text(time) + R"(,"source":)";
    append_json(text, origin.source);
    return text + R"(,"tags":{)";
  }

 private:
  static void append_member(std::string& members, std::string_view name, std::string_view value) {
    if (!members.empty()) members += ',';
    append_json(members, name);
    append_json(members += ':', value);
  }
};

}  // namespace

std::unique_ptr<LineFormat> json_format() { return std::make_unique<JsonFormat>(); }

}  // namespace fifomux
