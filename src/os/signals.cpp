#include "os/signals.hpp"

#include <csignal>

#include "os/fd.hpp"

namespace fifomux {
namespace {

// Never closed: a signal may come at any time, even during exit.
const Pipe& signal_pipe() {
  static const auto* const pipe = new Pipe;
  return *pipe;
}

void note_signal(int number) {
  const int error = errno;
  const auto byte = static_cast<char>(number);
  [[maybe_unused]] const ssize_t written = ::write(signal_pipe().write_end.get(), &byte, 1);
  errno = error;
}

void handle_signal(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(number, &action, nullptr);
}

}  // namespace

Signals::Signals(Loop& loop, std::initializer_list<int> numbers, std::function<void(int)> callback)
    : watch_(loop, [callback = std::move(callback)](short) {
        char number = 0;
        while (::read(signal_pipe().read_end.get(), &number, 1) == 1) callback(number);
      }) {
  watch_.set(signal_pipe().read_end.get(), POLLIN);
  for (const int number : numbers) handle_signal(number, note_signal);
  for (const int number : {SIGPIPE, SIGXFSZ}) handle_signal(number, SIG_IGN);
}

}  // namespace fifomux
