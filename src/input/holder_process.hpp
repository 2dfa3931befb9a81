#pragma once

#include <sys/socket.h>

#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "input/fifo_reader.hpp"
#include "input/handover.hpp"
#include "os/process.hpp"

namespace fifomux {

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

/// What the holder does before it exits, if it has states that no daemon has taken.
using HolderLastAct = std::function<void(const HandoverNotes&)>;

/// The holder's whole life, in a forked child. It keeps the FIFOs that it is sent over `socket`
/// open until the daemon has gone, and then until a successor has them or `time` is up.
[[noreturn]] void run_holder(int socket, std::chrono::milliseconds time, const HandoverNotes& notes,
                             std::span<const MidLineFlag> flags,
                             const std::optional<Account>& account, const HolderLastAct& last_act);

}  // namespace fifomux
