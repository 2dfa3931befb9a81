#include <algorithm>

#include "metric/name.hpp"
#include "sink/line_sink.hpp"
#include "sink/schemes.hpp"

namespace fifomux {
namespace {

/// "root;caller;leaf 12", as flame graph tools read. Rows with no stack give their keys as frames.
class FoldedFormat final : public LineFormat {
 private:
  Frame frame(const Batch& batch) override { return {.head = name_head(batch), .longest_name = 0}; }

  void write_point(const Point& point, std::string& out) override {
    using Kind = Statistic::Kind;
    const Kind kind = point.quantity->statistic.kind;
    const bool is_total =
        kind == Kind::kHistogram || (kind == Kind::kSum && point.quantity->suffix.empty());
    if (batch().has_stacks ? kind != Kind::kStack : !is_total) return;

    std::string frames(point.path);
    if (kind != Kind::kStack) std::ranges::replace(frames, '.', ';');
    for (std::string_view tags = point.tags; !tags.empty();) {
      std::string value(take_until(tags, '\n'));
      std::ranges::replace(value, ';', '_');
      frames += (frames.empty() ? "" : ";") + value;
    }
    append_legal(out, frames.empty() ? framed().head : frames,
                 [](Character c) { return c.is_printable(); });
    out += ' ' + point.value.text() + '\n';
  }
};

}  // namespace

SinkPlan plan_folded(SinkUrl& url) {
  SinkPlan plan = plan_line_sink(
      url.scheme(), [] { return std::make_unique<FoldedFormat>(); }, stdout_transport());
  plan.takes_stacks = true;
  return plan;
}

}  // namespace fifomux
