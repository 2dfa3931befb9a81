#include "input/holder_process.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <system_error>
#include <thread>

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

}  // namespace fifomux
