#include "input/holder.hpp"

#include <fcntl.h>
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

void Holder::hold_again(const FifoPlace& place) {
  const auto slot = slots_.find(place.id);
  if (const Fd copy = slot != slots_.end() ? place.open(O_RDONLY) : Fd()) {
    tell(place.id, slot->second, copy.get());
    notes_.write(place.id, {process_});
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

Holder::Holding Holder::hold(const FifoPlace& place) {
  Holding holding{await_note(place.id)};
  if (holding.note) holding.state = notes_.take_state(place.id, holding.note->holder);
  // A descriptor of its own, because a lock goes wherever a copy of ours goes.
  if (const Fd copy = !flags_.empty() ? place.open(O_RDONLY) : Fd()) {
    if (free_slots_.empty()) free_slots_.push_back(slots_.size());
    const std::size_t slot = slots_[place.id] = free_slots_.back();
    free_slots_.pop_back();
    holding.mid_line = &flags_[slot];
    *holding.mid_line = holding.note && (holding.note->state != Handover::State::kClean ||
                                         has_start_of_line(holding.note->unfinished));
    if (socket_) tell(place.id, slot, copy.get());
  }
  if (socket_ || holding.note) notes_.write(place.id, {socket_ ? process_ : 0});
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
