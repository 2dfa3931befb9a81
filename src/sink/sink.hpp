#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "metric/point.hpp"
#include "metric/units.hpp"
#include "os/loop.hpp"
#include "sink/ledger.hpp"

namespace fifomux {

class Outbox;

/// How a sink stands with its receiver.
struct Link {
  enum class State : std::uint8_t { kConnecting, kUp, kDown, kClosed };

  State state = State::kConnecting;
  std::string last_error;
};

/// Where points go. No call may block.
class Sink {
 public:
  virtual ~Sink() = default;

  // Windows come one at a time, in these steps, each in as many calls as the window's size needs.

  /// Names all its series before any point, so that twins are known: series that have one name in
  /// this sink. Returns how many of them it has dealt with.
  virtual std::size_t introduce(const ClosedWindow& /*window*/, std::span<const SeriesId> series) {
    return series.size();
  }
  /// If there may be twins, all points are shown to merge_twins() before they are sent.
  [[nodiscard]] virtual bool has_twins() const { return false; }
  virtual void merge_twins(const ClosedWindow& /*window*/, std::span<const Point> /*points*/) {}
  virtual void send(const ClosedWindow& window, std::span<const Point> points) = 0;
  virtual void end_window() = 0;
  virtual void forget(const ClosedWindow& window, std::span<const SeriesId> series) = 0;

  /// Called after each turn of the loop.
  virtual void flush() {}

  [[nodiscard]] virtual const Ledger& ledger() const = 0;
  [[nodiscard]] virtual const Link& link() const = 0;
  /// The queue of a sink that pushes; one that is scraped has none.
  [[nodiscard]] virtual std::shared_ptr<Outbox> outbox() const { return nullptr; }
  /// Lets go of the receiver. What is queued stays queued.
  virtual void hang_up() {}
};

struct QueueSettings {
  Bytes queue_limit = 64 * kMiB;
  Bytes spool_limit = kGiB;
  std::string spool_directory;  // empty for none
};

struct SinkContext {
  Loop& loop;
  QueueSettings queue;
  /// The sink of the same name that this one replaces, if any, perhaps in the middle of a window.
  const Sink* predecessor;
};

/// A checked URL, which has touched nothing yet.
struct SinkPlan {
  /// The same for every spelling and tuning of one receiver and format.
  std::string name;
  /// Differs if the sink has to be made anew.
  std::string settings;
  bool over_network = false;
  bool takes_stacks = false;
  /// Throws std::runtime_error.
  std::function<std::unique_ptr<Sink>(const SinkContext&)> make;
};

/// Looks the URL's scheme up in the registry. Throws SettingError.
SinkPlan plan_sink(std::string_view text);

}  // namespace fifomux
