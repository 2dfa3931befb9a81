#include "base/json.hpp"
#include "metric/name.hpp"
#include "sink/encode/line_format.hpp"

namespace fifomux {
namespace {

/// One object a line. Names are made of characters that need no escape.
class JsonFormat final : public LineFormat {
 public:
  [[nodiscard]] std::string head(const Origin& origin,
                                 std::string_view aggregation) const override {
    return R"({"name":")" + name_head(origin, aggregation);
  }

  void render(const std::string& head, const SeriesCatalog& catalog, const SeriesName& name,
              RenderedSeries& out) const override {
    out.name = with_path(head, name);
    out.before_value = R"(","value":)";
    for_each_tag(catalog, name, [&](std::string_view tag, std::string_view value) {
      append_member(out.ending, tag, value);
    });
    out.ending += "}}\n";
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
