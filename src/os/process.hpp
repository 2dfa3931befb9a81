#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <system_error>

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

/// Raises the limit on open descriptors as far as is allowed, and returns it.
std::size_t raise_descriptor_limit();

/// Points closed standard descriptors at /dev/null, so that no socket is taken for one.
void reserve_standard_descriptors();

/// For a forked child: leaves the terminal, and lets go of every inherited descriptor but `kept`.
void leave_parent(int kept, const char* process_name);

/// Gives the free pages amid the heap back to the system, where malloc() does not by itself.
void return_free_memory();

}  // namespace fifomux
