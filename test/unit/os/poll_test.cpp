#include "os/loop.hpp"

#include <sys/resource.h>

#include <vector>

#include "os/fd.hpp"
#include "unit/support/catch.hpp"

namespace fifomux::test {

TEST_CASE("more descriptors are polled than one call takes, and none is waited past") {
  // Under this limit, every system refuses a larger poll(), as macOS always does.
  rlimit before{};
  REQUIRE(::getrlimit(RLIMIT_NOFILE, &before) == 0);
  const rlimit lowered{10'240, before.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &lowered) != 0) return skip("a limit of 10,240 descriptors");

  const Pipe pipe;
  std::vector<pollfd> entries(25'000, {pipe.read_end.get(), POLLIN, 0});
  CHECK(poll_all(entries, std::chrono::hours(1)) == 0);
  for (const std::size_t at : {10'239U, 10'240U, 14'759U, 14'760U, 24'999U}) {
    entries[at] = {pipe.write_end.get(), POLLOUT, 0};
  }
  CHECK(poll_all(entries, std::chrono::hours(1)) == 5);
  CHECK(entries.back().revents == POLLOUT);
  ::setrlimit(RLIMIT_NOFILE, &before);
}

}  // namespace fifomux::test
