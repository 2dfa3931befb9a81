#include <algorithm>

#include "metric/hash.hpp"
#include "metric/name.hpp"
#include "sink/line_sink.hpp"
#include "sink/schemes.hpp"

namespace fifomux {
namespace {

// The default limits of a Wavefront account. They count UTF-16 units; bytes err on the safe side.
constexpr std::size_t kLongestName = 256;
constexpr std::size_t kLongestSource = 128;
constexpr std::size_t kLongestTag = 254;  // its name and its value together
// Above this the proxy compresses a distribution, and a count is a signed 32-bit integer.
constexpr std::size_t kMostCentroids = 64;
constexpr Int128 kLargestCount = INT32_MAX;
constexpr Int128 kMostLinesPerCount = 64;

/// Appends ` name=value`. The only escape is `\"`, so a final backslash cannot be written.
void append_wavefront_tag(std::string& out, std::string_view name, std::string_view text,
                          std::size_t limit) {
  std::string value;
  bool all_blank = true;
  append_legal(value, text, [&](Character c) {
    all_blank &= is_unicode_space(c.code);
    return c.is_printable();
  });
  if (all_blank) value = "_";
  shorten(value, 0, limit);
  if (value.back() == '\\') value.back() = '_';

  const bool quoted =
      value[0] == '#' || std::ranges::any_of(value, [](char c) {
        return c == ' ' || c == '=' || c == '"' || c == '\'' || c == '\\' || (c & 0x80) != 0;
      });
  out.append(" ").append(name).append(quoted ? "=\"" : "=");
  for (const char c : value) {
    if (c == '"') out += '\\';
    out += c;
  }
  if (quoted) out += '"';
}

class WavefrontFormat final : public LineFormat {
 public:
  [[nodiscard]] bool takes(const Quantity& quantity, bool /*has_stacks*/) const override {
    return quantity.is_scalar() || quantity.statistic.kind == Statistic::Kind::kDistribution;
  }

  [[nodiscard]] Frame frame(const Origin& origin, std::string_view aggregation) const override {
    Frame frame{name_head(origin, aggregation)};
    for (const Tag& tag : origin.tags) append_tag(frame.fixed_tags, tag.name, tag.value);
    return frame;
  }

  void render(const Frame& frame, const SeriesCatalog& catalog, const SeriesName& name,
              RenderedSeries& out) const override {
    out.name = with_path(frame.head, name);
    out.before_value = " ";
    for_each_tag(catalog, name, [&](std::string_view tag, std::string_view value) {
      append_tag(out.ending, tag, value);
    });
    out.ending.append(frame.fixed_tags).append("\n");
    out.longest_name = kLongestName;
  }

  [[nodiscard]] std::string after_value(const Origin& origin, Timestamp time) const override {
    return " " + time_text(time) + source_of(origin);
  }

  [[nodiscard]] std::string shortened(const SeriesText& text,
                                      std::string_view suffix) const override {
    return short_name(text, suffix).append(text.before_value);
  }

  /// What does not fit in one line goes in further ones, which the service merges.
  bool write_distribution(const ClosedWindow& window, const Point& point, const SeriesText& text,
                          std::string& out) const override {
    const std::string ending = " " + short_name(text, point.quantity->suffix) +
                               source_of(window.catalog()->origin()).append(text.ending);
    const std::span<const Bucket> buckets = point.histogram->buckets();
    const Int128 largest = std::ranges::max(buckets, {}, &Bucket::count).count;
    if (largest > kLargestCount * kMostLinesPerCount) return false;
    for (Int128 done = 0; done < largest; done += kLargestCount) {
      std::size_t centroids = 0;
      for (const Bucket& bucket : buckets) {
        if (bucket.count <= done) continue;
        if (centroids % kMostCentroids == 0) {
          out += (centroids > 0 ? ending : "") + "!M " + time_text(window.time());
        }
        ++centroids;
        out += " #" + Number(std::min(bucket.count - done, kLargestCount)).text() + ' ' +
               Number::real(bucket.value_at(0.5) * point.quantity->scale).text();
      }
      out += ending;
    }
    return true;
  }

 private:
  static void append_tag(std::string& out, std::string_view name, std::string_view value) {
    append_wavefront_tag(out, name, value, kLongestTag - name.size());
  }

  static std::string source_of(const Origin& origin) {
    std::string text;
    append_wavefront_tag(text, "source", origin.source, kLongestSource);
    return text;
  }

  static std::string short_name(const SeriesText& text, std::string_view suffix) {
    std::string name = std::string(text.name).append(suffix);
    shorten(name, 0, kLongestName);
    return name;
  }
};

/// The proxy takes a connection for HTTP if its first two bytes could begin a method.
std::string_view avoid_http_detection(std::string_view first_bytes) {
  for (const char* method : {"GE", "PO", "PU", "HE", "OP", "PA", "DE", "TR", "CO"}) {
    if (first_bytes.starts_with(method)) return "\n";
  }
  return {};
}

std::unique_ptr<LineFormat> make_wavefront_format() { return std::make_unique<WavefrontFormat>(); }

}  // namespace

SinkPlan plan_wavefront_stdout(SinkUrl& /*url*/) {
  return plan_line_sink("stdout", make_wavefront_format, stdout_transport());
}

SinkPlan plan_wavefront(SinkUrl& url) {
  TcpSettings settings(url, "2878", true);
  settings.preamble = avoid_http_detection;
  return plan_line_sink("wavefront://" + settings.endpoint.text(), make_wavefront_format,
                        tcp_transport(settings));
}

SinkPlan plan_wavefront_http(SinkUrl& url) {
  const HttpSettings settings(url, url.scheme().ends_with("https"));
  SinkPlan plan = plan_line_sink("wavefront+" + settings.address, make_wavefront_format,
                                 wavefront_http_transport(settings));
  // So that a reload takes up a new token.
  plan.settings = std::to_string(hash(settings.token));
  return plan;
}

}  // namespace fifomux
