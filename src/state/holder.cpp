#include "state/holder.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstring>
#include <map>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include "os/log.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kLookEvery{100};

/// A FIFO's identity: with a descriptor it means "hold", and without one "let go".
struct HolderMessage {
  explicit HolderMessage(FileId fifo = {}, std::size_t slot = 0) : subject{fifo, slot} {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_SPACE(sizeof(int));
  }
  HolderMessage(const HolderMessage&) = delete;
  HolderMessage& operator=(const HolderMessage&) = delete;

  struct {
    FileId fifo;
    std::size_t slot;
  } subject;
  iovec body{&subject, sizeof subject};
  alignas(cmsghdr) std::array<char, 64> control{};
  msghdr header{};
};

struct HeldFifo {
  Fd fd;
  std::size_t slot = 0;
};

std::map<FileId, HeldFifo> hold_while_daemon_lives(int socket) {
  std::map<FileId, HeldFifo> held;
  for (;;) {
    HolderMessage message;
    const ssize_t size = ::recvmsg(socket, &message.header, MSG_WAITALL);
    if (size < 0 && errno == EINTR) continue;
    if (size != sizeof message.subject) return held;
    held.erase(message.subject.fifo);
    // Not const, which NetBSD's CMSG_DATA() does not take.
    if (cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
      held[message.subject.fifo] = {Fd(fd), message.subject.slot};
    }
  }
}

volatile std::sig_atomic_t is_told_to_leave = 0;

std::string key_of_fifo(FileId fifo) { return fmt::format("{:x}-{:x}", fifo.device, fifo.inode); }

/// Whether `unfinished` ends in part of a line. Any whole lines in it are the header of a table.
bool has_start_of_line(std::string_view unfinished) {
  return !unfinished.empty() && !unfinished.ends_with('\n');
}

}  // namespace

std::string key_of_state(pid_t holder, FileId fifo) {
  return fmt::format("{}-{}", holder, key_of_fifo(fifo));
}

pid_t holder_of_state(std::string_view key) {
  pid_t holder = 0;
  std::from_chars(key.data(), key.data() + key.size(), holder);
  return holder;
}

// A note is the holder's process ID, a space, a letter for the state, a newline, and the
// unfinished line, after any header that the parser saved. An upgrade reads the notes of the
// version before.
std::optional<Handover> Holder::read_note(FileId fifo) const {
  const auto file = store_.read(Note::Kind::kHandover, key_of_fifo(fifo));
  if (!file || file->bytes.find('\n') == std::string::npos) return std::nullopt;
  const std::string& text = file->bytes;
  Handover note{.unfinished = text.substr(text.find('\n') + 1), .written = file->written};
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), note.holder).ptr;
  note.state = rest[1] == 'c'   ? Handover::State::kClean
               : rest[1] == 'r' ? Handover::State::kRunning
                                : Handover::State::kTorn;
  return note;
}

bool Holder::write_note(FileId fifo, const Handover& note) const {
  const char state = std::string_view("rct")[static_cast<std::size_t>(note.state)];
  return store_.write(Note::Kind::kHandover, key_of_fifo(fifo),
                      fmt::format("{} {}\n{}", note.holder, state, note.unfinished));
}

void Holder::remove_note(FileId fifo) const {
  store_.remove(Note::Kind::kHandover, key_of_fifo(fifo));
}

Holder::Holder(std::chrono::milliseconds time, const std::optional<Account>& account,
               HolderLastAct last_act)
    : time_(time),
      account_(account),
      last_act_(std::move(last_act)),
      store_(Store::of_daemon(account ? account->user : ::geteuid())) {
  if (time == std::chrono::milliseconds::zero()) return;
  if (!store_.prepare()) {
    throw std::runtime_error(store_.path() +
                             ": --hold needs this directory to itself; remove it, or name another "
                             "place in RUNTIME_DIRECTORY");
  }
  const std::size_t slots = raise_descriptor_limit();
  void* shared = ::mmap(nullptr, slots * sizeof(MidLineFlag), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANON, -1, 0);
  if (shared != MAP_FAILED) flags_ = {static_cast<MidLineFlag*>(shared), slots};
  if (flags_.empty() || !start()) {
    throw std::system_error(errno, std::generic_category(), "cannot start the holder");
  }
}

/// Returns false with errno set.
bool Holder::start() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return false;
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) return false;
  if (child == 0) run(theirs.get());
  process_ = child;
  socket_ = std::move(ours);
  // It answers in microseconds unless it has been stopped, and then we go on without it.
  const timeval patience{1, 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  return true;
}

/// The holder's whole life, in a forked child. It keeps the FIFOs that it is sent over `socket`
/// open until the daemon has gone, and then until a successor has them or its time is up.
void Holder::run(int socket) const {
  // It shares the daemon's command line, so it may get signals that are meant for that.
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) std::signal(number, SIG_IGN);
  log::after_fork();
  leave_parent(socket, "fifo-holder");
  try {
    if (account_) become(*account_);
  } catch (const std::system_error&) {
    ::_exit(1);  // the daemon is about to fail in the same way, and to say so
  }
  std::map<FileId, HeldFifo> held = hold_while_daemon_lives(socket);
  std::signal(SIGTERM, [](int) { is_told_to_leave = 1; });
  // A daemon that was killed wrote no notes, so they are made from the shared flags.
  for (const auto& [id, fifo] : held) {
    const Handover note = read_note(id).value_or(Handover{::getpid()});
    if (note.holder != ::getpid() || note.state != Handover::State::kRunning) continue;
    write_note(id,
               {note.holder, flags_[fifo.slot] ? Handover::State::kTorn : Handover::State::kClean});
  }

  const auto let_go = [&](bool of_all) {
    std::erase_if(held, [&](const auto& entry) {
      const pid_t holder = read_note(entry.first).value_or(Handover{::getpid()}).holder;
      if (holder == 0 || (holder == ::getpid() && of_all)) remove_note(entry.first);
      return holder != ::getpid() || of_all;
    });
  };
  const auto deadline = std::chrono::steady_clock::now() + time_;
  while (!held.empty() && is_told_to_leave == 0 && std::chrono::steady_clock::now() < deadline) {
    let_go(false);
    std::this_thread::sleep_for(kLookEvery);
  }
  try {
    const auto states = store_.keys(Note::Kind::kState);
    if (std::ranges::count(states, ::getpid(), holder_of_state) > 0) last_act_(store_);
  } catch (const std::exception&) {
    // The states stay, and the next daemon sends them.
  }
  let_go(true);
  ::_exit(0);
}

void Holder::tell(FileId fifo, std::size_t slot, int fd) {
  HolderMessage message(fifo, slot);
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
  // Whoever watches the socket is woken by this, and replaces the holder.
  if (size != sizeof message.subject) ::shutdown(socket_.get(), SHUT_RDWR);
}

bool Holder::replace_if_gone() {
  // It never writes to its socket, so any event means that it has exited.
  pollfd entry{socket_.get(), POLLIN, 0};
  if (flags_.empty() || (socket_ && ::poll(&entry, 1, 0) <= 0)) return false;
  if (socket_) {
    if (deaths_.add(1, std::chrono::steady_clock::now())) {
      log::warning("the holder is gone ({} so far); starting another", deaths_.total());
    }
    // It may only have been stopped.
    ::kill(process_, SIGKILL);
    ::waitpid(process_, nullptr, 0);
    socket_.reset();
    for (const auto& [fifo, slot] : slots_) remove_note(fifo);
  }
  return start();
}

void Holder::hold_again(FileId fifo, const Opener& open) {
  const auto slot = slots_.find(fifo);
  if (const Fd copy = slot != slots_.end() ? open() : Fd()) {
    tell(fifo, slot->second, copy.get());
    write_note(fifo, {process_});
  }
}

/// The note of a holder that is alive. Just after a crash, it takes a moment to bring that up to
/// date.
std::optional<Handover> Holder::await_note(FileId fifo) {
  for (;; --waits_left_) {
    std::optional<Handover> note = read_note(fifo);
    if (!note) return std::nullopt;
    if (note->holder <= 0 || ::kill(note->holder, 0) != 0) {
      remove_note(fifo);
      return std::nullopt;
    }
    if (note->state != Handover::State::kRunning || waits_left_ == 0) return note;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

Holder::Holding Holder::hold(FileId fifo, const Opener& open) {
  Holding holding{await_note(fifo)};
  if (holding.note) {
    holding.state = store_.take(Note::Kind::kState, key_of_state(holding.note->holder, fifo));
  }
  if (const Fd copy = !flags_.empty() ? open() : Fd()) {
    if (free_slots_.empty()) free_slots_.push_back(slots_.size());
    const std::size_t slot = slots_[fifo] = free_slots_.back();
    free_slots_.pop_back();
    holding.mid_line = &flags_[slot];
    *holding.mid_line = holding.note && (holding.note->state != Handover::State::kClean ||
                                         has_start_of_line(holding.note->unfinished));
    if (socket_) tell(fifo, slot, copy.get());
  }
  if (socket_ || holding.note) write_note(fifo, {socket_ ? process_ : 0});
  return holding;
}

void Holder::release(FileId fifo) {
  const auto slot = slots_.extract(fifo);
  if (slot) free_slots_.push_back(slot.mapped());
  if (!socket_) return;
  tell(fifo, 0, -1);
  remove_note(fifo);
}

bool Holder::hand_over(FileId fifo, std::string unfinished) {
  const auto slot = slots_.find(fifo);
  if (!socket_ || slot == slots_.end()) return false;
  // The parser does not keep the start of a line that it is passing over.
  const bool is_torn = flags_[slot->second] && !has_start_of_line(unfinished);
  return write_note(fifo, {process_, is_torn ? Handover::State::kTorn : Handover::State::kClean,
                           std::move(unfinished)});
}

bool Holder::leave_state(FileId fifo, std::string_view state) {
  return store_.write(Note::Kind::kState, key_of_state(process_, fifo), state);
}

}  // namespace fifomux
