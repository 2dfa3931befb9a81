#include "sink/line_sink.hpp"

#include <algorithm>

#include "sink/twins.hpp"

namespace fifomux {
namespace {

// The queue is cut and bounded between slices.
constexpr std::size_t kSliceSize = 64;

bool is_distribution(const Point& point) {
  return point.quantity->statistic.kind == Statistic::Kind::kDistribution;
}

class LineSink final : public Sink {
 public:
  LineSink(Loop& loop, std::shared_ptr<Outbox> outbox, const MakeFormat& format,
           const MakeTransport& transport)
      : outbox_(std::move(outbox)), format_(format()), transport_(transport(loop, *outbox_)) {}

  void send(const Batch& batch) override {
    format_->begin(batch);
    std::span<const Point> points = batch.points;
    const bool has_distributions =
        batch.has_histograms && std::ranges::any_of(points, is_distribution);
    std::vector<Point> arranged;
    if (batch.may_collide) {
      const auto identity = [&](const Point& point) { return format_->identity(point); };
      points = arranged = merge_twins(points, identity, outbox_->ledger());
    }
    if (has_distributions) {
      // Together, because over HTTP each change of kind costs a request.
      if (!batch.may_collide) arranged.assign(points.begin(), points.end());
      std::stable_partition(arranged.begin(), arranged.end(), std::not_fn(is_distribution));
      points = arranged;
    }
    while (!points.empty()) {
      const auto slice = points.first(std::min(points.size(), kSliceSize));
      points = points.subspan(slice.size());
      if (outbox_->commit(format_->write(slice, outbox_->tail()), has_distributions)) flush();
    }
    outbox_->ledger().refuse(Drop::kTooLarge, format_->take_refused());
  }

  void flush() override {
    if (transport_) transport_->pump();
  }

  void hang_up() override {
    if (transport_) last_link_ = transport_->link();
    transport_.reset();
  }

  [[nodiscard]] const Ledger& ledger() const override { return outbox_->ledger(); }
  [[nodiscard]] const Link& link() const override {
    return transport_ ? transport_->link() : last_link_;
  }
  [[nodiscard]] std::shared_ptr<Outbox> outbox() const override { return outbox_; }

 private:
  std::shared_ptr<Outbox> outbox_;
  std::unique_ptr<LineFormat> format_;
  std::unique_ptr<Transport> transport_;
  Link last_link_;
};

}  // namespace

SinkPlan plan_line_sink(std::string name, MakeFormat format, MakeTransport transport) {
  SinkPlan plan{.name = name, .over_network = !name.starts_with("stdout")};
  plan.make = [name = std::move(name), spools = plan.over_network, format = std::move(format),
               transport = std::move(transport)](const SinkContext& context) {
    QueueSettings queue = context.queue;
    if (!spools) queue.spool_directory.clear();
    auto outbox =
        context.inherited ? context.inherited : std::make_shared<Outbox>(context.loop, name, queue);
    return std::make_unique<LineSink>(context.loop, std::move(outbox), format, transport);
  };
  return plan;
}

}  // namespace fifomux
