#include "metric/name.hpp"
#include "sink/line_sink.hpp"
#include "sink/schemes.hpp"

namespace fifomux {
namespace {

/// One object a line. Names are made of characters that need no escape.
class JsonFormat final : public LineFormat {
 private:
  Frame frame(const Batch& batch) override {
    return {R"({"name":")" + name_head(batch), R"(","value":)", ending(batch, {})};
  }

  static std::string ending(const Batch& batch, const Point& point) {
    std::string text = R"(,"time":)" + time_text(batch) + R"(,"source":)";
    append_json(text, batch.origin->source);
    text += R"(,"tags":{)";
    for_each_tag(batch, point, [&](std::string_view name, std::string_view value) {
      if (text.back() != '{') text += ',';
      append_json(text, name);
      append_json(text += ':', value);
    });
    return text + "}}\n";
  }

  void write_point(const Point& point, std::string& out) override {
    if (!is_scalar(point)) return;
    out += full_name(framed().head, point) + framed().middle + point.value.text() +
           ending(batch(), point);
  }
};

}  // namespace

SinkPlan plan_json(SinkUrl& url) {
  return plan_line_sink(
      url.scheme(), [] { return std::make_unique<JsonFormat>(); }, stdout_transport());
}

}  // namespace fifomux
