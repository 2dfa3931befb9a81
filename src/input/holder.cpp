#include "input/holder.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <array>
#include <csignal>
#include <cstring>
#include <map>
#include <system_error>
#include <thread>

#include "os/log.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kLookEvery{100};

/// A FIFO's identity: with a descriptor it means "hold", and without one "let go".
struct HolderMessage {
  explicit HolderMessage(FileId id = {}) : fifo(id) {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_SPACE(sizeof(int));
  }
  HolderMessage(const HolderMessage&) = delete;
  HolderMessage& operator=(const HolderMessage&) = delete;

  FileId fifo;
  iovec body{&fifo, sizeof fifo};
  alignas(cmsghdr) std::array<char, 64> control{};
  msghdr header{};
};

std::map<FileId, Fd> hold_while_daemon_lives(int socket) {
  std::map<FileId, Fd> held;
  for (;;) {
    HolderMessage message;
    const ssize_t size = ::recvmsg(socket, &message.header, MSG_WAITALL);
    if (size < 0 && errno == EINTR) continue;
    if (size != sizeof message.fifo) return held;
    held.erase(message.fifo);
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
      held[message.fifo] = Fd(fd);
    }
  }
}

[[noreturn]] void be_holder(int socket, std::chrono::milliseconds time, const HandoverNotes& notes,
                            const std::optional<Account>& account) {
  // It shares the daemon's command line, so it may get signals that are meant for that.
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) std::signal(number, SIG_IGN);
  leave_parent(socket, "fifo-holder");
  try {
    if (account) become(*account);
  } catch (const std::system_error&) {
    ::_exit(1);  // the daemon is about to fail in the same way, and to say so
  }
  std::map<FileId, Fd> held = hold_while_daemon_lives(socket);
  std::signal(SIGTERM, SIG_DFL);

  const auto deadline = std::chrono::steady_clock::now() + time;
  for (bool expired = false; !held.empty(); std::this_thread::sleep_for(kLookEvery)) {
    expired = std::chrono::steady_clock::now() >= deadline;
    std::erase_if(held, [&](const auto& entry) {
      const pid_t holder = notes.read(entry.first).value_or(Handover{::getpid()}).holder;
      if (holder == 0 || (holder == ::getpid() && expired)) notes.remove(entry.first);
      return holder != ::getpid() || expired;
    });
  }
  ::_exit(0);
}

}  // namespace

Holder::Holder(std::chrono::milliseconds time, const std::optional<Account>& account)
    : notes_(account ? account->user : ::geteuid()) {
  if (time == std::chrono::milliseconds::zero()) return;
  if (!notes_.prepare()) {
    throw std::runtime_error(notes_.path() +
                             ": --hold needs this directory to itself; remove it, or name another "
                             "place in RUNTIME_DIRECTORY");
  }
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0 || (process_ = ::fork()) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start the holder");
  }
  if (process_ == 0) be_holder(ends[1], time, notes_, account);
  ::close(ends[1]);
  socket_ = Fd(ends[0]);
  // It answers in microseconds unless it has been stopped, and then we go on without it.
  const timeval patience{1, 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

void Holder::tell(FileId fifo, int fd) {
  HolderMessage message(fifo);
  if (cmsghdr* rights = fd >= 0 ? CMSG_FIRSTHDR(&message.header) : nullptr) {
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  } else {
    message.header.msg_control = nullptr;
    message.header.msg_controllen = 0;
  }
  ssize_t size = 0;
  while ((size = ::sendmsg(socket_.get(), &message.header, 0)) < 0 && errno == EINTR) continue;
  if (size == sizeof fifo) return;
  log::error(
      "the holder is gone: {}; tracers will not outlive this daemon, so restart them with it",
      error_text());
  socket_.reset();
}

std::optional<Handover> Holder::hold(const FifoPlace& place) {
  std::optional<Handover> note = notes_.read(place.id);
  // A descriptor of its own, because a lock goes wherever a copy of ours goes.
  if (const Fd copy = socket_ ? place.open(O_RDONLY) : Fd()) tell(place.id, copy.get());
  const bool was_held = note && note->holder > 0 && ::kill(note->holder, 0) == 0;
  if (socket_ || was_held) {
    notes_.write(place.id, {socket_ ? process_ : 0});
  } else if (note) {
    notes_.remove(place.id);
  }
  return was_held ? note : std::nullopt;
}

void Holder::release(FileId fifo) {
  if (!socket_) return;
  tell(fifo, -1);
  notes_.remove(fifo);
}

bool Holder::hand_over(FileId fifo, std::string unfinished) {
  return socket_ && notes_.write(fifo, {process_, true, std::move(unfinished)});
}

}  // namespace fifomux
