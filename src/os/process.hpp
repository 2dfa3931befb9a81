#pragma once

#include <sys/types.h>

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "base/units.hpp"
#include "os/fd.hpp"
#include "os/log.hpp"

namespace fifomux {

struct Account {
  std::string name;
  uid_t user = 0;
  gid_t group = 0;
};

/// By name or by number.
std::optional<Account> find_account(const std::string& name);
std::optional<gid_t> find_group(const std::string& name);

/// Takes on the account and its groups for good. Throws std::system_error.
void become(const Account& account);

std::string host_name();

/// Where DTrace is Oracle's.
constexpr bool is_linux() {
#ifdef __linux__
  return true;
#else
  return false;
#endif
}

/// Raises the limit on open descriptors as far as is allowed, and returns it.
std::size_t raise_descriptor_limit();

/// Points closed standard descriptors at /dev/null, so that no socket is taken for one.
void reserve_standard_descriptors();

/// For a forked child: leaves the terminal, and lets go of every inherited descriptor but `kept`.
void leave_parent(int kept, const char* process_name);

/// Gives the free pages amid the heap back to the system, where malloc() does not by itself.
void return_free_memory();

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
