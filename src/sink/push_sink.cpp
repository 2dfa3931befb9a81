#include "sink/push_sink.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "os/worker.hpp"
#include "sink/encode/line_encoder.hpp"
#include "sink/queue/spooler.hpp"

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
  /// With no `spool_directory` it has no spool.
  PushSink(Loop& loop, const std::string& name, const std::string& spool_directory,
           const EncoderMaker& encoder, const TransportMaker& transport)
      : loop_(loop),
        ledger_(name),
        queue_(ledger_, {}),
        encoder_(encoder.open(loop, *this, ledger_)),
        transport_(transport.open(loop, queue_, ledger_)),
        wake_(loop, [] {}) {
    if (spool_directory.empty()) return;
    disk_.emplace(loop);
    spooler_.emplace(queue_, ledger_, spool_directory + '/' + spool_name(name),
                     [this](Worker::Job job) { disk_->run(std::move(job)); });
  }

  [[nodiscard]] Encoder& encoder() { return *encoder_; }
  [[nodiscard]] Transport& transport() { return *transport_; }

  void start(const QueueSettings& settings) override {
    queue_limit_ = settings.queue_limit;
    if (spooler_) spooler_->configure(settings.spool_limit);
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

  [[nodiscard]] Ledger& ledger() override { return ledger_; }
  [[nodiscard]] const Ledger& ledger() const override { return ledger_; }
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
  Ledger ledger_;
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

EncoderMaker lines_of(std::function<std::unique_ptr<LineFormat>()> format) {
  return {[format = std::move(format)](const Loop& /*loop*/, RecordReceiver& out, Ledger& ledger) {
    return std::make_unique<LineEncoder>(format(), out, ledger);
  }};
}

SinkPlan plan_push_sink(std::string name, Reach reach, EncoderMaker encoder,
                        std::function<TransportMaker()> transport) {
  const bool over_network = reach == Reach::kNetwork;
  const auto prepare = [=, encoder = std::move(encoder), prepare_transport = std::move(transport)] {
    const TransportMaker maker = prepare_transport();
    return SinkMaker{[=](Loop& loop, const QueueSettings& queue) {
                       return std::make_unique<PushSink>(
                           loop, name, over_network ? queue.spool_directory : "", encoder, maker);
                     },
                     [=](Sink& sink) {
                       encoder.reconfigure(static_cast<PushSink&>(sink).encoder());
                       maker.reconfigure(static_cast<PushSink&>(sink).transport());
                     }};
  };
  return {.name = std::move(name), .over_network = over_network, .prepare = prepare};
}

}  // namespace fifomux
