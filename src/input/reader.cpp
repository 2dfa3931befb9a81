#include "input/reader.hpp"

#include <unistd.h>

#include <array>

#include "os/fifo.hpp"
#include "os/log.hpp"

namespace fifomux {

std::optional<std::string_view> read_some(int fd, std::span<char> buffer) {
  alignas(64) static std::array<char, kReadSize> shared;
  if (buffer.empty()) buffer = shared;
  const ssize_t size = ::read(fd, buffer.data(), buffer.size());
  if (size < 0) return std::nullopt;
  return std::string_view(buffer.data(), static_cast<std::size_t>(size));
}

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
