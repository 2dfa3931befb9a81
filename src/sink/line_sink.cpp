#include "sink/line_sink.hpp"

#include <algorithm>

#include "sink/encode/line_encoder.hpp"

namespace fifomux {
namespace {

// The queue is cut and bounded between slices.
constexpr std::size_t kSliceSize = 64;

class LineSink final : public Sink {
 public:
  LineSink(Loop& loop, std::shared_ptr<Outbox> outbox, const MakeFormat& format,
           const MakeTransport& transport)
      : outbox_(std::move(outbox)),
        encoder_(std::make_shared<LineEncoder>(format(), outbox_->ledger())),
        transport_(transport(loop, *outbox_)) {}
  /// Only the transport is new.
  LineSink(Loop& loop, const LineSink& predecessor, const MakeTransport& transport)
      : outbox_(predecessor.outbox_),
        encoder_(predecessor.encoder_),
        transport_(transport(loop, *outbox_)) {}

  std::size_t introduce(const ClosedWindow& window, std::span<const SeriesId> series) override {
    return encoder_->introduce(window, series);
  }

  [[nodiscard]] bool has_twins() const override { return encoder_->has_twins(); }
  void merge_twins(const ClosedWindow& window, std::span<const Point> points) override {
    encoder_->merge_twins(window, points);
  }

  void send(const ClosedWindow& window, std::span<const Point> points) override {
    in_slices(points, [&](std::span<const Point> slice) {
      return encoder_->write(window, slice, outbox_->tail());
    });
    // Together, because over HTTP each change of kind costs a request.
    in_slices(encoder_->take_distributions(), [&](std::span<const Point> slice) {
      return encoder_->write_distributions(window, slice, outbox_->tail());
    });
  }

  void end_window() override { encoder_->end_window(); }

  void forget(const ClosedWindow& window, std::span<const SeriesId> series) override {
    encoder_->forget(window, series);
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
  template <typename Write>
  void in_slices(std::span<const Point> points, Write write) {
    while (!points.empty()) {
      const auto slice = points.first(std::min(points.size(), kSliceSize));
      points = points.subspan(slice.size());
      const LineEncoder::Written written = write(slice);
      if (outbox_->commit(written.lines, written.are_unrepeatable)) flush();
    }
  }

  std::shared_ptr<Outbox> outbox_;
  std::shared_ptr<LineEncoder> encoder_;
  std::unique_ptr<Transport> transport_;
  Link last_link_;
};

}  // namespace

SinkPlan plan_line_sink(std::string name, MakeFormat format, MakeTransport transport) {
  SinkPlan plan{.name = name, .over_network = !name.starts_with("stdout")};
  plan.make = [name = std::move(name), spools = plan.over_network, format = std::move(format),
               transport = std::move(transport)](const SinkContext& context) {
    if (const auto* predecessor = dynamic_cast<const LineSink*>(context.predecessor)) {
      return std::make_unique<LineSink>(context.loop, *predecessor, transport);
    }
    QueueSettings queue = context.queue;
    if (!spools) queue.spool_directory.clear();
    return std::make_unique<LineSink>(
        context.loop, std::make_shared<Outbox>(context.loop, name, queue), format, transport);
  };
  return plan;
}

}  // namespace fifomux
