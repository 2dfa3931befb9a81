#include <algorithm>
#include <cmath>
#include <vector>

#include "metric/name.hpp"
#include "sink/encode/line_format.hpp"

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

struct Centroid {
  std::string value;
  Int128 count;
};

/// None if a value is beyond a double. Buckets whose middles are written alike become one, since
/// the proxy would add their counts in 32 bits.
std::vector<Centroid> centroids_of(const Histogram& histogram, double scale) {
  std::vector<Centroid> centroids;
  for (const Bucket& bucket : histogram.buckets()) {
    if (bucket.count <= 0) continue;
    const double middle = bucket.value_at(0.5) * scale;
    std::string value = Number::real(middle).text();
    // Its digits are rounded, perhaps upwards.
    if (!std::isfinite(middle * (1 + 1e-14))) return {};
    if (centroids.empty() || centroids.back().value != value) {
      centroids.push_back({std::move(value), 0});
    }
    centroids.back().count += bucket.count;
  }
  return centroids;
}

class WavefrontFormat final : public LineFormat {
 public:
  [[nodiscard]] bool takes(const Quantity& quantity, bool /*has_stacks*/) const override {
    return quantity.is_scalar() || quantity.statistic.kind == Statistic::Kind::kDistribution;
  }

  void render(const std::string& head, const SeriesCatalog& catalog, const SeriesName& name,
              RenderedSeries& out) const override {
    out.name = with_path(head, name);
    out.before_value = " ";
    for_each_tag(catalog, name, [&](std::string_view tag, std::string_view value) {
      append_tag(out.ending, tag, value);
    });
    out.ending += '\n';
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
                          Records& out) const override {
    const std::vector<Centroid> centroids = centroids_of(*point.histogram, point.quantity->scale);
    if (centroids.empty()) return false;
    const Int128 largest = std::ranges::max(centroids, {}, &Centroid::count).count;
    if (largest > kLargestCount * kMostLinesPerCount) return false;

    const std::string start = "!M " + time_text(window.time());
    const std::string ending = " " + short_name(text, point.quantity->suffix) +
                               source_of(window.catalog()->origin()).append(text.ending);
    std::string middle;
    const auto end_line = [&] {
      if (middle.empty()) return;
      out.add(start + std::exchange(middle, {}) + ending, {1, Repeat::kNever});
    };
    for (Int128 done = 0; done < largest; done += kLargestCount) {
      for (std::size_t written = 0; const auto& [value, count] : centroids) {
        if (count <= done) continue;
        middle += " #" + Number(std::min(count - done, kLargestCount)).text() + ' ' + value;
        if (++written % kMostCentroids == 0) end_line();
      }
      end_line();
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

}  // namespace

std::unique_ptr<LineFormat> wavefront_format() { return std::make_unique<WavefrontFormat>(); }

}  // namespace fifomux
