#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "metric/point.hpp"
#include "sink/records.hpp"

namespace fifomux {

/// The pieces of a series' lines that are the same in every window. A line is
///
///     name [suffix of the quantity] before_value VALUE after_value() ending
struct RenderedSeries {
  std::string name;
  std::string before_value;
  std::string ending;
  std::size_t longest_name = SIZE_MAX;  // with its suffix; a longer one is shortened()
};

/// A view of those pieces. The first two follow each other in memory.
struct SeriesText {
  [[nodiscard]] std::size_t size() const {
    return name.size() + before_value.size() + ending.size();
  }
  /// This many bytes can be read past the end of each.
  static constexpr std::size_t kPadding = 32;

  std::string_view name;
  std::string_view before_value;
  std::string_view ending;
  std::size_t suffix_limit;  // a shorter suffix can be added to the name as it is
};

/// A text after which SeriesText::kPadding bytes can be read.
class PaddedText {
 public:
  PaddedText() = default;
  explicit PaddedText(std::string_view text) : size_(text.size()) {
    bytes_.resize(size_ + SeriesText::kPadding);
    text.copy(bytes_.data(), size_);
  }

  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  boost::container::small_vector<char, 3 * SeriesText::kPadding> bytes_;
  std::size_t size_ = 0;
};

/// How one receiver spells points as lines of text. It is asked once for each series, and knows
/// nothing of where the lines go.
class LineFormat {
 public:
  virtual ~LineFormat() = default;

  [[nodiscard]] virtual bool takes(const Quantity& quantity, bool /*has_stacks*/) const {
    return quantity.is_scalar();
  }
  /// If not, the lines of different aggregations may be alike, and that is no collision.
  [[nodiscard]] virtual bool names_aggregation() const { return true; }

  /// The start that the names of one aggregation share.
  [[nodiscard]] virtual std::string head(const Origin& origin, std::string_view aggregation) const;
  /// `out` is empty.
  virtual void render(const std::string& head, const SeriesCatalog& catalog, const SeriesName& name,
                      RenderedSeries& out) const = 0;
  /// The same for every line of a window.
  [[nodiscard]] virtual std::string after_value(const Origin& origin, Timestamp time) const = 0;
  /// All that stands before the value, cut if need be to what the receiver takes.
  [[nodiscard]] virtual std::string shortened(const SeriesText& text,
                                              std::string_view suffix) const;

  /// For a format that takes kDistribution. Returns false if the receiver could not hold it.
  virtual bool write_distribution(const ClosedWindow& /*window*/, const Point& /*point*/,
                                  const SeriesText& /*text*/, Records& /*out*/) const {
    return false;
  }
};

/// `[prefix.][source.]input[.aggregation]`.
std::string name_head(const Origin& origin, std::string_view aggregation,
                      std::string_view source = {});
/// `head[.path]`.
std::string with_path(std::string head, const SeriesName& name);
std::string time_text(Timestamp time);

/// What Python and Java take for a space.
bool is_unicode_space(char32_t code);

enum class GraphiteTags : std::uint8_t { kAsSegments, kAsTags };

std::unique_ptr<LineFormat> wavefront_format();
std::unique_ptr<LineFormat> graphite_format(GraphiteTags tags);
std::unique_ptr<LineFormat> json_format();
std::unique_ptr<LineFormat> folded_format();

}  // namespace fifomux
