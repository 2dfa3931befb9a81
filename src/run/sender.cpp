#include "run/sender.hpp"

#include "os/fd.hpp"

namespace fifomux::run {

Sender::Sender(Loop& loop, const DestinationSettings& settings, TickBuffer& buffer)
    : loop_(loop),
      path_(settings.path),
      buffer_(buffer),
      destination_(open_destination(settings)),
      worker_(loop),
      retry_(loop, [this] { connect(); }) {
  connect();
}

void Sender::connect() {
  worker_.run([this, destination = destination_]() -> Worker::Report {
    return [this, error = destination->connect()] {
      if (error != 0) return failed(error);
      state_ = State::kIdle;
      send();
    };
  });
}

void Sender::send() {
  const auto dropped = static_cast<std::uint64_t>(buffer_.dropped_ticks());
  if (drops_.add(dropped - drops_.total(), loop_.now())) {
    log::warning(
        "{}: it is not read in time, and the oldest ticks are dropped ({} so far); see that "
        "fifomux runs, or raise --buffer",
        path_, dropped);
  }
  if (state_ != State::kIdle || buffer_.empty()) return;
  state_ = State::kWriting;
  worker_.run(
      [this, destination = destination_, bytes = buffer_.begin_write()]() -> Worker::Report {
        return [this, result = destination->write(bytes)] { written(result); };
      });
}

void Sender::written(Destination::Result result) {
  buffer_.end_write(result.written);
  if (result.written > 0) last_progress_ = loop_.now();
  if (result.error == ENXIO) buffer_.change_reader();
  if (result.error != 0) return failed(result.error);
  state_ = State::kIdle;
  send();
}

void Sender::failed(int error) {
  if (path_ == "-") {
    state_ = State::kBroken;
    return log::error("standard output: {}", error_text(error));
  }
  if (error != ENXIO && errors_.add(1, loop_.now())) {
    log::warning(
        "{}: cannot be written to: {}; the last lines may be lost, and the rest waits until that "
        "is fixed",
        path_,
        error == EPERM ? "it is a link or another user's, or is protected" : error_text(error));
  }
  state_ = State::kConnecting;
  retry_.set_after(std::chrono::milliseconds(100));
}

}  // namespace fifomux::run
