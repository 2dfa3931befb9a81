#pragma once

#include <memory>
#include <string>

#include "os/log.hpp"
#include "os/worker.hpp"
#include "run/destination.hpp"
#include "run/tick_buffer.hpp"

namespace fifomux::run {

/// Moves the ticks from the buffer to the destination, whenever that takes them.
class Sender {
 public:
  /// Throws SettingError.
  Sender(Loop& loop, const DestinationSettings& settings, TickBuffer& buffer);

  /// Call it when the buffer may have more.
  void send();

  /// Standard output has been closed, which is for good.
  [[nodiscard]] bool is_broken() const { return state_ == State::kBroken; }
  [[nodiscard]] Instant last_progress() const { return last_progress_; }

 private:
  enum class State : unsigned char { kConnecting, kIdle, kWriting, kBroken };

  void connect();
  void written(Destination::Result result);
  void failed(int error);

  Loop& loop_;
  std::string path_;
  TickBuffer& buffer_;
  std::shared_ptr<Destination> destination_;
  Worker worker_;
  Timer retry_;
  State state_ = State::kConnecting;
  Instant last_progress_;
  Tally errors_;
  Tally drops_;
};

}  // namespace fifomux::run
