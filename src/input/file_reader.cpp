#include "input/file_reader.hpp"

#include "os/fifo.hpp"
#include "os/log.hpp"

namespace fifomux {

FileReader::FileReader(Loop& loop, std::string path, Fd file, ByteReceiver& receiver)
    : path_(std::move(path)),
      file_(std::move(file)),
      receiver_(receiver),
      watch_(loop, [this](short) { read(); }),
      end_timer_(loop, [this] { look_for_end(); }) {
  set_paused(false);
  if (!poll_reports_hangup()) end_timer_.set_after(kReadEvery);
}

void FileReader::look_for_end() {
  if (watch_.active() && can_read_now(file_.get())) read();
  if (!ended()) end_timer_.set_after(kReadEvery);
}

void FileReader::set_paused(bool paused) {
  paused || ended() ? watch_.stop() : watch_.set(file_.get(), POLLIN);
}

void FileReader::read() {
  const auto bytes = read_some(file_.get());
  if (bytes && !bytes->empty()) return void(receiver_.receive(*bytes, Instant::max()));
  if (!bytes && would_block()) return;
  failed_ = !bytes;
  if (failed_) log::error("{}: cannot read: {}", path_, error_text());
  watch_.stop();
  file_.reset();
  receiver_.end_of_writer();
}

}  // namespace fifomux
