#include <algorithm>

#include "metric/name.hpp"
#include "sink/encode/line_format.hpp"

namespace fifomux {
namespace {

/// "root;caller;leaf 12", as flame graph tools read. Rows with no stack give their keys as frames.
class FoldedFormat final : public LineFormat {
 public:
  [[nodiscard]] bool takes(const Quantity& quantity, bool has_stacks) const override {
    using Kind = Statistic::Kind;
    const Kind kind = quantity.statistic.kind;
    if (has_stacks) return kind == Kind::kStack;
    return kind == Kind::kHistogram || (kind == Kind::kSum && quantity.suffix.empty());
  }
  [[nodiscard]] bool names_aggregation() const override { return false; }

  void render(const std::string& head, const SeriesCatalog& /*catalog*/, const SeriesName& name,
              RenderedSeries& out) const override {
    std::string frames = name.path;
    if (name.segments > 0) std::ranges::replace(frames, '.', ';');
    for (const std::string_view tag : name.tags) {
      std::string value(tag.empty() ? "_" : tag);
      std::ranges::replace(value, ';', '_');
      frames += (frames.empty() ? "" : ";") + value;
    }
    append_legal(out.name, frames.empty() ? head : frames,
                 [](Character c) { return c.is_printable(); });
    out.before_value = " ";
    out.ending = "\n";
    out.longest_name = out.name.size();  // so that shortened() leaves out any suffix
  }

  [[nodiscard]] std::string after_value(const Origin& /*origin*/,
                                        Timestamp /*time*/) const override {
    return {};
  }

  [[nodiscard]] std::string shortened(const SeriesText& text,
                                      std::string_view /*suffix*/) const override {
    return std::string(text.name).append(text.before_value);
  }
};

}  // namespace

std::unique_ptr<LineFormat> folded_format() { return std::make_unique<FoldedFormat>(); }

}  // namespace fifomux
