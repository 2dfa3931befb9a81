#include "state/holder.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <map>
#include <system_error>
#include <thread>
#include <utility>

#include "os/log.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kLookEvery{100};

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

}  // namespace

void run_holder(int socket, std::chrono::milliseconds time, const HandoverNotes& notes,
                std::span<const MidLineFlag> flags, const std::optional<Account>& account,
                const HolderLastAct& last_act) {
  // It shares the daemon's command line, so it may get signals that are meant for that.
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) std::signal(number, SIG_IGN);
  log::after_fork();
  leave_parent(socket, "fifo-holder");
  try {
    if (account) become(*account);
  } catch (const std::system_error&) {
    ::_exit(1);  // the daemon is about to fail in the same way, and to say so
  }
  std::map<FileId, HeldFifo> held = hold_while_daemon_lives(socket);
  std::signal(SIGTERM, [](int) { is_told_to_leave = 1; });
  // A daemon that was killed wrote no notes, so they are made from the shared flags.
  for (const auto& [id, fifo] : held) {
    const Handover note = notes.read(id).value_or(Handover{::getpid()});
    if (note.holder != ::getpid() || note.state != Handover::State::kRunning) continue;
    notes.write(id,
                {note.holder, flags[fifo.slot] ? Handover::State::kTorn : Handover::State::kClean});
  }

  const auto let_go = [&](bool of_all) {
    std::erase_if(held, [&](const auto& entry) {
      const pid_t holder = notes.read(entry.first).value_or(Handover{::getpid()}).holder;
      if (holder == 0 || (holder == ::getpid() && of_all)) notes.remove(entry.first);
      return holder != ::getpid() || of_all;
    });
  };
  const auto deadline = std::chrono::steady_clock::now() + time;
  while (!held.empty() && is_told_to_leave == 0 && std::chrono::steady_clock::now() < deadline) {
    let_go(false);
    std::this_thread::sleep_for(kLookEvery);
  }
  try {
    const auto states = notes.states();
    if (std::ranges::count(states, ::getpid(), &HandoverNotes::StateFile::holder) > 0) {
      last_act(notes);
    }
  } catch (const std::exception&) {
    // The states stay, and the next daemon sends them.
  }
  let_go(true);
  ::_exit(0);
}

Holder::Holder(std::chrono::milliseconds time, const std::optional<Account>& account,
               HolderLastAct last_act)
    : time_(time),
      account_(account),
      last_act_(std::move(last_act)),
      notes_(NotesDirectory(account ? account->user : ::geteuid())) {
  if (time == std::chrono::milliseconds::zero()) return;
  if (!notes_.directory().prepare()) {
    throw std::runtime_error(notes_.directory().path() +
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
  if (child == 0) run_holder(theirs.get(), time_, notes_, flags_, account_, last_act_);
  process_ = child;
  socket_ = std::move(ours);
  // It answers in microseconds unless it has been stopped, and then we go on without it.
  const timeval patience{1, 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  return true;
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
    for (const auto& [fifo, slot] : slots_) notes_.remove(fifo);
  }
  return start();
}

void Holder::hold_again(FileId fifo, const Opener& open) {
  const auto slot = slots_.find(fifo);
  if (const Fd copy = slot != slots_.end() ? open() : Fd()) {
    tell(fifo, slot->second, copy.get());
    notes_.write(fifo, {process_});
  }
}

/// The note of a holder that is alive. Just after a crash, it takes a moment to bring that up to
/// date.
std::optional<Handover> Holder::await_note(FileId fifo) {
  for (;; --waits_left_) {
    std::optional<Handover> note = notes_.read(fifo);
    if (!note) return std::nullopt;
    if (note->holder <= 0 || ::kill(note->holder, 0) != 0) {
      notes_.remove(fifo);
      return std::nullopt;
    }
    if (note->state != Handover::State::kRunning || waits_left_ == 0) return note;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

Holder::Holding Holder::hold(FileId fifo, const Opener& open) {
  Holding holding{await_note(fifo)};
  if (holding.note) holding.state = notes_.take_state(fifo, holding.note->holder);
  if (const Fd copy = !flags_.empty() ? open() : Fd()) {
    if (free_slots_.empty()) free_slots_.push_back(slots_.size());
    const std::size_t slot = slots_[fifo] = free_slots_.back();
    free_slots_.pop_back();
    holding.mid_line = &flags_[slot];
    *holding.mid_line = holding.note && (holding.note->state != Handover::State::kClean ||
                                         has_start_of_line(holding.note->unfinished));
    if (socket_) tell(fifo, slot, copy.get());
  }
  if (socket_ || holding.note) notes_.write(fifo, {socket_ ? process_ : 0});
  return holding;
}

void Holder::release(FileId fifo) {
  const auto slot = slots_.extract(fifo);
  if (slot) free_slots_.push_back(slot.mapped());
  if (!socket_) return;
  tell(fifo, 0, -1);
  notes_.remove(fifo);
}

bool Holder::hand_over(FileId fifo, std::string unfinished) {
  const auto slot = slots_.find(fifo);
  if (!socket_ || slot == slots_.end()) return false;
  // The parser does not keep the start of a line that it is passing over.
  const bool is_torn = flags_[slot->second] && !has_start_of_line(unfinished);
  return notes_.write(fifo, {process_, is_torn ? Handover::State::kTorn : Handover::State::kClean,
                             std::move(unfinished)});
}

bool Holder::leave_state(FileId fifo, std::string_view state) {
  return notes_.write_state(fifo, process_, state);
}

}  // namespace fifomux
