#include "os/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <system_error>

#ifdef FIFOMUX_LINUX_SHORTCUTS
#include <sys/prctl.h>
#endif

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace fifomux {
namespace {

constexpr rlim_t kMostDescriptors = rlim_t{1} << 20;

std::optional<unsigned> numeric_id(const std::string& name) {
  unsigned id = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), id);
  if (error != std::errc{} || *end != '\0') return std::nullopt;
  return id;
}

void close_from(int first) {
#if defined(__FreeBSD__) || defined(__NetBSD__) || defined(__sun) || \
    (defined(FIFOMUX_LINUX_SHORTCUTS) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 234)
  ::closefrom(first);
#else
  const auto limit = static_cast<int>(raise_descriptor_limit());
  for (int fd = first; fd < limit; ++fd) ::close(fd);
#endif
}

}  // namespace

std::optional<Account> find_account(const std::string& name) {
  const passwd* entry = ::getpwnam(name.c_str());
  if (const auto id = numeric_id(name); entry == nullptr && id) entry = ::getpwuid(*id);
  if (entry == nullptr) return std::nullopt;
  return Account{entry->pw_name, entry->pw_uid, entry->pw_gid};
}

std::optional<gid_t> find_group(const std::string& name) {
  if (const group* entry = ::getgrnam(name.c_str())) return entry->gr_gid;
  return numeric_id(name);
}

void become(const Account& account) {
  if (::getuid() == account.user && ::geteuid() == account.user) return;
  if (::initgroups(account.name.c_str(), account.group) != 0 || ::setgid(account.group) != 0 ||
      ::setuid(account.user) != 0) {
    throw std::system_error(errno, std::generic_category(),
                            "only root can become the user " + account.name);
  }
}

std::string host_name() {
  std::array<char, 257> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0 || name[0] == '\0') return "localhost";
  return name.data();
}

std::size_t raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  // macOS calls the hard limit infinite, and refuses what is above its real one.
  for (rlim_t wanted = std::min(limit.rlim_max, kMostDescriptors); wanted > limit.rlim_cur;
       wanted /= 2) {
    const rlimit raised{wanted, limit.rlim_max};
    if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) return wanted;
  }
  return std::min(limit.rlim_cur, kMostDescriptors);
}

void reserve_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

void leave_parent(int kept, [[maybe_unused]] const char* process_name) {
  ::setsid();
  for (int fd = 0; fd < kept; ++fd) ::close(fd);
  close_from(kept + 1);
  reserve_standard_descriptors();
  [[maybe_unused]] const int moved = ::chdir("/");
#ifdef FIFOMUX_LINUX_SHORTCUTS
  ::prctl(PR_SET_NAME, process_name);
#endif
}

void return_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

}  // namespace fifomux
