#include "base/memory.hpp"

#include <string>
#include <vector>

#include "sink/records.hpp"
#include "unit/support/catch.hpp"

namespace fifomux::test {

TEST_CASE("a block is charged to the account in force and its zone, for as long as it lives") {
  const MemoryAccount zone = MemoryAccount::open();
  std::vector<char> block;
  Buffer buffer;
  {
    const MemoryAccount input = MemoryAccount::open(zone);
    {
      const MemoryScope scope(input, MemoryScope::Limit::kEnforced);
      block.resize(kMiB);
      buffer.room(1);
    }
    buffer.room(2 * kMiB);
    const std::vector<char> uncharged(kMiB);
    CHECK(input.used() / kKiB == 3 * kKiB);
  }
  CHECK(zone.used() / kKiB == 3 * kKiB);
  block = std::vector<char>();
  buffer = Buffer();
  CHECK(!zone.is_in_use());
}

TEST_CASE("only where the limit is enforced does an allocation far past it fail") {
  MemoryAccount zone = MemoryAccount::open();
  zone.set_limit(kMiB);
  const MemoryAccount input = MemoryAccount::open(zone);
  const auto take = [&](Bytes size, MemoryScope::Limit limit) {
    const MemoryScope scope(input, limit);
    return std::string(size, 'x');
  };
  CHECK_THROWS_AS(take(2 * kMiB, MemoryScope::Limit::kEnforced), std::bad_alloc);
  CHECK(input.pressure() == Pressure::kNone);
  const std::string most = take(kMiB, MemoryScope::Limit::kEnforced);
  CHECK(input.pressure() == Pressure::kFull);
  const std::string more = take(kMiB, MemoryScope::Limit::kLenient);
  CHECK(input.pressure() == Pressure::kOver);
  CHECK(input.own_pressure() == Pressure::kNone);
}

}  // namespace fifomux::test
