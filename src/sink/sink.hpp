#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "os/loop.hpp"
#include "sink/encoder.hpp"
#include "sink/ledger.hpp"
#include "sink/plan.hpp"

namespace fifomux {

/// The state of a sink's connection to its receiver.
struct Link {
  enum class State : std::uint8_t {
    kConnecting,
    kUp,
    kStalled,  // the receiver is there, but has taken nothing for `timeout`
    kDown,
    kClosed,
  };

  [[nodiscard]] bool is_failing() const { return state >= State::kStalled; }

  State state = State::kConnecting;
  std::string error;  // while it is failing
};

struct QueueSettings {
  Bytes queue_limit = 64 * kMiB;
  Bytes spool_limit = kGiB;
  std::string spool_directory;  // empty for none
};

/// How a sink that pushes is keeping up.
struct Delivery {
  [[nodiscard]] bool has_spool_room() const { return can_spool && has_room; }

  bool has_waiting = false;
  bool is_congested = false;  // so windows and files should wait before they add more
  bool can_spool = false;
  bool has_room = false;       // its memory is at most half full
  bool is_safe = false;        // to close it now would lose nothing
  bool has_live_peer = false;  // a receiver is there, however slow
  Instant last_progress;
  Bytes spooled = 0;
};

/// Where points go. No call may block.
class Sink {
 public:
  explicit Sink(std::string name) : ledger_(std::move(name)) {}
  virtual ~Sink() = default;

  /// Takes the limits and a prepared plan of its name, and goes to work: for the first time, after
  /// a reload, or after close(). It cannot fail.
  virtual void start(const SinkPlan& plan, const QueueSettings& queue) = 0;
  virtual PointReceiver& receiver() = 0;
  /// Called after each turn of the loop.
  virtual void flush() {}
  /// A lossless queue drops nothing at its limit. That is for inputs that can be made to wait.
  virtual void set_lossless(bool /*lossless*/) {}

  /// No window will follow, so a sink of totals tells its receiver that every series has ended. It
  /// may be called more than once.
  virtual void end_series() {}
  /// Lets go of the receiver, and begins to save what is queued.
  virtual void close() {}
  [[nodiscard]] virtual bool is_saving() const { return false; }
  /// Counts as lost whatever is still only in memory.
  virtual void give_up() {}

  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] virtual const Link& link() const = 0;
  /// Nothing for a sink that is scraped.
  [[nodiscard]] virtual std::optional<Delivery> delivery() const { return std::nullopt; }

 protected:
  Ledger ledger_;
};

// A sink is made in steps, so that whatever can fail is done before anything changes: these three,
// and then Sink::start().

/// Checks a URL. It opens no file and resolves no name. Throws SettingError.
SinkPlan plan_sink(std::string_view text);
/// Reads the files that they name, and loads any library. Throws SettingError, naming the sink.
std::vector<SinkPlan> prepare_sinks(std::vector<SinkPlan> plans);
/// Starts threads and binds ports, but contacts nobody. Throws std::runtime_error.
std::unique_ptr<Sink> open_sink(Loop& loop, const SinkPlan& plan, const QueueSettings& queue);

// The two kinds that open_sink() chooses between.

/// An encoder, a queue and a transport. With no `spool_directory` it has no spool.
std::unique_ptr<Sink> push_sink(Loop& loop, const SinkPlan& plan,
                                const std::string& spool_directory);
std::unique_ptr<Sink> scrape_sink(Loop& loop, const SinkPlan& plan);
/// Throws SettingError if fifomux was built without the parser that scrape_sink() needs.
void require_beast();

}  // namespace fifomux
