#pragma once

#include <cstdio>
#include <memory>
#include <optional>

#include "cli/screen.hpp"

struct screen;  // NOLINT(readability-identifier-naming): of curses

namespace fifomux {

/// The whole screen, for as long as it lasts. Only what has changed is sent to it.
class Terminal {
 public:
  /// Throws what the constructor would if standard output is no terminal.
  static void require();

  /// If standard input is a tracer's, keys are read from the terminal itself.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  /// The room between the title and the keys.
  [[nodiscard]] Canvas canvas() const;
  void draw(const Screen& screen) const;
  /// Has the next drawing replace what another program may have written.
  static void spoil();

  struct Event {
    enum class Kind : std::uint8_t { kTimeout, kQuit, kPress, kOther };

    Kind kind;
    Press press{};
  };
  Event wait(Duration timeout);

 private:
  void put(int row, const ScreenLine& line) const;

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> keyboard_{nullptr, nullptr};
  screen* screen_ = nullptr;
  bool unicode_ = false;
  bool color_ = false;
};

}  // namespace fifomux
