#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "os/loop.hpp"
#include "sink/encoder.hpp"
#include "sink/ledger.hpp"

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
  virtual ~Sink() = default;

  /// Takes the limits and goes to work: for the first time, after a reload, or after close().
  virtual void start(const QueueSettings& /*settings*/) {}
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

  [[nodiscard]] virtual Ledger& ledger() = 0;
  [[nodiscard]] virtual const Ledger& ledger() const = 0;
  [[nodiscard]] virtual const Link& link() const = 0;
  /// Nothing for a sink that is scraped.
  [[nodiscard]] virtual std::optional<Delivery> delivery() const { return std::nullopt; }
};

// A sink is made in steps, so that whatever can fail is done before anything changes:
// plan_sink(), SinkPlan::prepare, SinkMaker::open, Sink::start().

struct SinkMaker {
  /// Starts threads and binds ports, but contacts nobody. Throws std::runtime_error.
  std::function<std::unique_ptr<Sink>(Loop&, const QueueSettings&)> open;
  /// Gives these settings to a sink of the same name, in place of opening one. It cannot fail.
  std::function<void(Sink&)> reconfigure;
};

/// A checked URL. Making one opens no file and resolves no name.
struct SinkPlan {
  /// The same for every spelling and tuning of one receiver and format.
  std::string name;
  std::string remark;  // for --check
  bool over_network = false;
  bool takes_stacks = false;
  /// Reads the files that the URL names, and loads any library. Throws SettingError.
  std::function<SinkMaker()> prepare;
};

/// Looks the URL's scheme up in the registry. Throws SettingError.
SinkPlan plan_sink(std::string_view text);

struct PreparedSink {
  SinkPlan plan;
  SinkMaker maker;
};
/// Throws SettingError, which names the sink.
std::vector<PreparedSink> prepare_sinks(const std::vector<SinkPlan>& plans);

}  // namespace fifomux
