#pragma once

#include <exception>
#include <string_view>

#include "base/units.hpp"
#include "os/fd.hpp"
#include "os/log.hpp"

// What the programs' `main`s share.

namespace fifomux {

/// Writes to standard output, and returns the exit status.
inline int print_text(std::string_view text) { return write_all(STDOUT_FILENO, text) ? 0 : 1; }

/// Returns the exit status that `body` returns. If that throws, it logs the error and returns 2 for
/// a fault in the usage, or else 1.
template <typename Body>
int run_main(std::string_view program, Body body) {
  log::set_program(program);
  int status = 1;
  try {
    status = body();
  } catch (const SettingError& error) {
    log::error("{}", error.what());
    status = 2;
  } catch (const std::exception& error) {
    log::error("{}", error.what());
  }
  log::flush();
  return status;
}

}  // namespace fifomux
