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
  for (const char c : value) out += c == '"' ? "\\\"" : std::string_view(&c, 1);
  if (quoted) out += '"';
}

class WavefrontFormat final : public LineFormat {
 private:
  Frame frame(const Batch& batch) override {
    // Most batches differ from the one before only in their name.
    if (batch.time != time_ || batch.origin->source != source_ ||
        batch.origin->tags != fixed_tags_) {
      time_ = batch.time;
      source_ = batch.origin->source;
      fixed_tags_ = batch.origin->tags;
      tail_ = " " + time_text(batch) + tags(batch, {}) + '\n';
    }
    return {name_head(batch), " ", tail_, kLongestName};
  }

  static std::string tags(const Batch& batch, const Point& point) {
    std::string text;
    append_wavefront_tag(text, "source", batch.origin->source, kLongestSource);
    for_each_tag(batch, point, [&](std::string_view name, std::string_view value) {
      append_wavefront_tag(text, name, value, kLongestTag - name.size());
    });
    return text;
  }

  void write_point(const Point& point, std::string& out) override {
    const bool is_distribution = point.quantity->statistic.kind == Statistic::Kind::kDistribution;
    if (!is_scalar(point) && !is_distribution) return;
    std::string name = full_name(framed().head, point);
    shorten(name, 0, kLongestName);
    if (is_distribution) {
      return write_distribution(point, " " + name + tags(batch(), point) + '\n', out);
    }
    out += name + ' ' + point.value.text() + ' ' + time_text(batch()) + tags(batch(), point) + '\n';
  }

  /// What does not fit in one line goes in further ones, which the service merges.
  void write_distribution(const Point& point, const std::string& ending, std::string& out) {
    const std::span<const Bucket> buckets = point.histogram->buckets();
    const Int128 largest = std::ranges::max(buckets, {}, &Bucket::count).count;
    if (largest > kLargestCount * kMostLinesPerCount) return refuse();
    for (Int128 done = 0; done < largest; done += kLargestCount) {
      std::size_t centroids = 0;
      for (const Bucket& bucket : buckets) {
        if (bucket.count <= done) continue;
        if (centroids % kMostCentroids == 0) {
          out += (centroids > 0 ? ending : "") + "!M " + time_text(batch());
        }
        ++centroids;
        out += " #" + Number(std::min(bucket.count - done, kLargestCount)).text() + ' ' +
               Number::real(bucket.value_at(0.5) * point.quantity->scale).text();
      }
      out += ending;
    }
  }

  Timestamp time_;
  std::string source_;
  std::vector<Tag> fixed_tags_;
  std::string tail_;  // made from those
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
  plan.settings = std::to_string(hash(settings.token, process_seed()));
  return plan;
}

}  // namespace fifomux
