#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "os/worker.hpp"
#include "sink/encode/line_encoder.hpp"
#include "sink/queue/spooler.hpp"
#include "sink/sink.hpp"
#include "sink/totals/totals_encoder.hpp"
#include "sink/transport/transport.hpp"

namespace fifomux {
namespace {

constexpr Bytes kLargestChunk = 120 * kKiB;
// Above this, the reading of a file waits.
constexpr Bytes kCongested = 2 * kMiB;
// With a spool, the queue gets at least this much memory, to hold a burst until it is on disk.
constexpr Bytes kLeastBeforeSpool = 16 * kMiB;
constexpr std::chrono::milliseconds kEncoderPause{100};

class PushSink final : public Sink, private RecordReceiver {
 public:
  PushSink(Loop& loop, const SinkPlan& plan, const std::string& spool_directory)
      : Sink(plan.name),
        loop_(loop),
        queue_(ledger_, {}),
        encoder_(open_encoder(plan)),
        transport_(open_transport(plan)),
        wake_(loop, [] {}) {
    if (spool_directory.empty()) return;
    disk_.emplace(loop);
    spooler_.emplace(queue_, ledger_, spool_directory + '/' + spool_name(plan.name),
                     [this](Worker::Job job) { disk_->run(std::move(job)); });
  }

  void start(const SinkPlan& plan, const QueueSettings& queue) override {
    encoder_->configure(plan.totals);
    transport_->configure(plan);
    queue_limit_ = queue.queue_limit;
    if (spooler_) spooler_->configure(queue.spool_limit);
    is_open_ = true;
    encoder_->set_ending(false);
    set_limits();
  }

  PointReceiver& receiver() override { return *encoder_; }

  void flush() override {
    if (is_open_) advance_encoder();
    pump();
  }

  void end_series() override {
    encoder_->set_ending(true);
    if (encoder_->has_series_to_end()) wake_.set_no_later_than(next_encoder_step());
  }

  void set_lossless(bool lossless) override {
    lossless_ = lossless;
    set_limits();
  }

  void close() override {
    is_open_ = false;
    transport_->hang_up(can_spool() ? Transport::Unsent::kKept : Transport::Unsent::kLost);
    if (spooler_) spooler_->close();
    flush();
  }

  [[nodiscard]] bool is_saving() const override {
    return spooler_ && spooler_->state() != Spooler::State::kIdle;
  }

  void give_up() override {
    spooler_ ? spooler_->give_up() : queue_.drop(0, UINT64_MAX, Drop::kGivenUp);
  }

  [[nodiscard]] const Link& link() const override { return transport_->link(); }

  [[nodiscard]] std::optional<Delivery> delivery() const override {
    const bool is_recovering = spooler_ && spooler_->state() <= Spooler::State::kRecovering;
    return Delivery{.has_waiting = queue_.has_waiting() || encoder_->has_series_to_end(),
                    .is_congested = is_congested(),
                    .can_spool = can_spool(),
                    .has_room = queue_.waiting_memory() <= memory_limit() / 2,
                    .is_safe = !is_recovering && (can_spool() || ledger_.queued() == 0),
                    .has_live_peer = transport_->has_live_peer(),
                    .last_progress = queue_.last_progress(),
                    .spooled = spooler_ ? spooler_->stored_bytes() : 0};
  }

 private:
  std::unique_ptr<Encoder> open_encoder(const SinkPlan& plan) {
    RecordReceiver& out = *this;
    if (plan.line_format) return std::make_unique<LineEncoder>(plan.line_format, out, ledger_);
    return std::make_unique<TotalsEncoder>(
        plan.make_totals_format(), out, ledger_, [this] { return loop_.moment(); }, plan.totals);
  }

  std::unique_ptr<Transport> open_transport(const SinkPlan& plan) {
    const auto open = std::holds_alternative<TcpSettings>(plan.way)    ? tcp_transport
                      : std::holds_alternative<HttpSettings>(plan.way) ? http_transport
                                                                       : stdout_transport;
    return open(loop_, queue_, ledger_);
  }

  Records& tail() override {
    const auto shared = MemoryScope::uncharged();
    return queue_.tail(loop_.now());
  }

  void commit() override {
    const auto shared = MemoryScope::uncharged();
    if (queue_.commit()) pump();
  }

  [[nodiscard]] bool is_congested() const {
    return queue_.waiting_memory() > std::min(kCongested, queue_limit_ / 2);
  }
  /// What an encoder makes between windows must not push their points out of the queue.
  [[nodiscard]] Instant next_encoder_step() const {
    return is_congested() ? last_encoder_step_ + kEncoderPause : loop_.now();
  }

  void advance_encoder() {
    if (loop_.now() >= next_encoder_step()) {
      last_encoder_step_ = loop_.now();
      encoder_due_ =
          encoder_->advance(is_congested() || link().is_failing() ? Encoder::Backlog::kSome
                                                                  : Encoder::Backlog::kNone);
    }
    if (encoder_due_ != Instant::max()) {
      wake_.set_no_later_than(std::max(encoder_due_, next_encoder_step()));
    }
  }

  void pump() {
    if (is_open_) transport_->pump();
    queue_.expire_history(loop_.now());
    if (!spooler_) return;
    const bool was_held_up = queue_.awaited() != nullptr;
    spooler_->advance(loop_.now());
    set_limits();
    if (was_held_up && queue_.awaited() == nullptr) wake_.set(loop_.now());
    if (const auto next = spooler_->next_check()) wake_.set_no_later_than(*next);
  }

  [[nodiscard]] bool can_spool() const { return spooler_ && spooler_->can_save(); }
  [[nodiscard]] Bytes memory_limit() const {
    return std::max(queue_limit_, can_spool() ? kLeastBeforeSpool : 0);
  }

  void set_limits() {
    // Whole chunks are dropped, so one must be a small part of any limit.
    const Bytes on_disk = spooler_ ? spooler_->segment_size() / 2 : kLargestChunk;
    queue_.set_limits({.memory = lossless_ ? UINT64_MAX : memory_limit(),
                       .chunk = std::min({kLargestChunk, queue_limit_ / 8, on_disk})});
  }

  Loop& loop_;
  Queue queue_;
  std::optional<Spooler> spooler_;
  std::optional<Worker> disk_;
  std::unique_ptr<Encoder> encoder_;
  std::unique_ptr<Transport> transport_;
  Timer wake_;  // so that the loop turns, and flush() is called
  Instant last_encoder_step_;
  Instant encoder_due_ = Instant::max();
  Bytes queue_limit_ = 0;
  bool lossless_ = false;
  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<Sink> push_sink(Loop& loop, const SinkPlan& plan,
                                const std::string& spool_directory) {
  return std::make_unique<PushSink>(loop, plan, spool_directory);
}

}  // namespace fifomux
