#include <fmt/format.h>

#include <algorithm>

#include "metric/name.hpp"
#include "sink/line_sink.hpp"
#include "sink/schemes.hpp"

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

 private:
  Frame frame(const Batch& batch) override {
    std::string source;
    if (!tagged_) append_segment(source, batch.origin->source);
    const std::string ending = tags(batch, {});
    return {legal_path(name_head(batch, source)), ending + ' ', ' ' + time_text(batch) + '\n',
            kLongestPath - std::min(tagged_ ? 0 : ending.size(), kLongestPath)};
  }

  [[nodiscard]] std::string tags(const Batch& batch, const Point& point) const {
    std::string text;
    if (tagged_) append_graphite_tag(text, "source", batch.origin->source);
    for_each_tag(batch, point, [&](std::string_view name, std::string_view value) {
      tagged_ ? append_graphite_tag(text, name, value) : append_segment(text += '.', value);
    });
    return text;
  }

  void write_point(const Point& point, std::string& out) override {
    if (!is_scalar(point)) return;
    std::string name = full_name(framed().head, point);
    if (!tagged_) name += tags(batch(), point);
    if (name.size() > kLongestPath) {
      shorten(name, 0, kLongestPath);
      name = legal_path(name);
    }
    if (tagged_) name += tags(batch(), point);
    out += name + ' ' + point.value.text() + framed().tail;
  }

  bool tagged_;
};

SinkPlan plan_graphite_over(SinkUrl& url, const std::string& name, MakeTransport transport) {
  const bool tagged = parse_switch(url.take("tags").value_or("false"));
  return plan_line_sink(
      name + (tagged ? "?tags=true" : ""),
      [tagged] { return std::make_unique<GraphiteFormat>(tagged); }, std::move(transport));
}

}  // namespace

SinkPlan plan_graphite_stdout(SinkUrl& url) {
  return plan_graphite_over(url, url.scheme(), stdout_transport());
}

SinkPlan plan_graphite(SinkUrl& url) {
  // Not by default, because VictoriaMetrics and carbon's aggregator would count a repeat.
  const TcpSettings settings(url, "2003", false);
  return plan_graphite_over(url, "graphite://" + settings.endpoint.text(), tcp_transport(settings));
}

}  // namespace fifomux
