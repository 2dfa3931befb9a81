#include "sink/transport/tcp_stream.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <utility>

#include "os/socket.hpp"

namespace fifomux {

bool TcpStream::take_offer(Bytes enough) {
  for (Slice& slice : queue_.offer(enough)) unwritten_.push(std::move(slice));
  return has_unwritten();
}

void TcpStream::note_written(Bytes size) {
  written_ += size;
  torn_ = unwritten_.take(torn_ + size, [&](Slice slice) {
    queue_.wrote(slice.end_number());
    unacknowledged_.push(std::move(slice));
  });
}

bool TcpStream::write() {
  if (const auto prefix = std::exchange(prefix_, nullptr)) {
    const std::string_view text = prefix(unwritten_.slices().front().bytes());
    if (!text.empty()) ::send(socket_, text.data(), text.size(), 0);
  }
  while (has_unwritten()) {
    std::array<iovec, 16> pieces;  // as many as POSIX promises
    std::size_t count = 0;
    Bytes wanted = 0;
    for (; count < std::min(pieces.size(), unwritten_.slices().size()); ++count) {
      const std::string_view bytes =
          unwritten_.slices()[count].bytes().substr(count == 0 ? torn_ : 0);
      pieces[count] = {const_cast<char*>(bytes.data()), bytes.size()};
      wanted += bytes.size();
    }
    const ssize_t size = ::writev(socket_, pieces.data(), static_cast<int>(count));
    if (size < 0) return would_block();
    note_written(static_cast<Bytes>(size));
    if (static_cast<Bytes>(size) < wanted) break;
  }
  return true;
}

RecordNumber TcpStream::take_all_but_last(Bytes size) {
  const Bytes held = unacknowledged_.size() + torn_;
  RecordNumber end = 0;
  unacknowledged_.take(held - std::min(size, held),
                       [&](const Slice& slice) { end = slice.end_number(); });
  return end;
}

bool TcpStream::settle_acknowledged(Instant now) {
  if (acknowledged_ == written_) return false;
  const Bytes outstanding = std::min<Bytes>(unacknowledged_bytes(socket_), written_);
  if (written_ - outstanding <= acknowledged_) return false;
  acknowledged_ = written_ - outstanding;
  const RecordNumber end = take_all_but_last(outstanding);
  end != 0 ? queue_.settle(end, std::nullopt, now) : queue_.note_progress(now);
  return true;
}

bool TcpStream::has_unrepeatable() const {
  return std::ranges::count(unacknowledged_.slices(), Repeat::kNever, &Slice::repeat) > 0;
}

void TcpStream::fill_kernel() {
  // Only half, since the kernel counts its own overhead, and a line must not be torn at the end.
  const Bytes room = make_room_to_send(socket_);
  for (const Bytes end = acknowledged_ + room / 2; written_ < end;) {
    if ((!has_unwritten() && !take_offer(1)) || !write() || has_unwritten()) return;
  }
}

RecordNumber TcpStream::abort(Instant now) {
  settle_acknowledged(now);
  const Bytes untransmitted = untransmitted_bytes(socket_);
  if (untransmitted > 0) reset_on_close(socket_);
  return take_all_but_last(untransmitted);
}

RecordNumber TcpStream::leave_to_kernel() {
  if (torn_ > 0) {
    const std::string_view rest = Slice(unwritten_.slices().front()).take(1).bytes().substr(torn_);
    make_room_to_send(socket_);
    const ssize_t size = ::send(socket_, rest.data(), rest.size(), 0);
    note_written(static_cast<Bytes>(std::max<ssize_t>(size, 0)));
  }
  return unacknowledged_.empty() ? 0 : unacknowledged_.slices().back().end_number();
}

}  // namespace fifomux
