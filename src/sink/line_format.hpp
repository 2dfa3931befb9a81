#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "metric/key.hpp"
#include "metric/point.hpp"
#include "sink/buffer.hpp"

namespace fifomux {

/// Writes points as lines of text. It knows nothing of where they go.
///
/// Most points have no tags of their own and a short name, and their lines differ only in the
/// path and the value. A format describes that frame once for a batch, and is asked to write only
/// the other points.
class LineFormat {
 public:
  virtual ~LineFormat() = default;

  /// Comes before the other calls for a batch, which must outlive them.
  void begin(const Batch& batch);
  /// Returns how many lines it wrote. Points that the format has no use for give none.
  std::size_t write(std::span<const Point> points, Buffer& out);
  /// The same for two points if and only if the receiver would take them for one series.
  std::string identity(Point point);

  /// How many points were beyond the receiver's limits, since the last call.
  std::size_t take_refused() { return std::exchange(refused_, 0); }

 protected:
  /// A plain line is: head [.path] suffix middle value tail.
  struct Frame {
    std::string head;
    std::string middle;
    std::string tail;
    std::size_t longest_name = SIZE_MAX;  // of head, path and suffix; 0 if no line is plain
  };
  virtual Frame frame(const Batch& batch) = 0;
  /// Appends any number of lines to `out`.
  virtual void write_point(const Point& point, std::string& out) = 0;

  [[nodiscard]] const Batch& batch() const { return *batch_; }
  [[nodiscard]] const Frame& framed() const { return frame_; }
  void refuse() { ++refused_; }

 private:
  std::size_t write_plain(std::span<const Point> points, Buffer& out);

  const Batch* batch_ = nullptr;
  Frame frame_;
  std::size_t refused_ = 0;
  std::string line_;
};

/// A point with one number, as opposed to a histogram or a stack.
inline bool is_scalar(const Point& point) {
  using Kind = Statistic::Kind;
  const Kind kind = point.quantity->statistic.kind;
  return kind != Kind::kDistribution && kind != Kind::kHistogram && kind != Kind::kStack;
}

/// `[prefix.][source.]input[.aggregation]`.
std::string name_head(const Batch& batch, std::string_view source = {});
/// `head[.path]suffix`.
std::string full_name(std::string_view head, const Point& point);
std::string time_text(const Batch& batch);

/// Calls `visit(name, value)` for the point's own tags, and then for those of its origin.
template <typename Visit>
void for_each_tag(const Batch& batch, const Point& point, Visit visit) {
  std::string_view values = point.tags;
  for (const std::string& name : batch.tag_names) {
    if (values.empty()) break;
    const std::string_view value = take_until(values, '\n');
    visit(name, value == kEmptyKey ? std::string_view() : value);
  }
  for (const Tag& tag : batch.origin->tags) visit(tag.name, tag.value);
}

/// What Python and Java take for a space.
bool is_unicode_space(char32_t code);

}  // namespace fifomux
