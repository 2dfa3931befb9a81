#define CATCH_CONFIG_RUNNER
#include <cstdlib>

#include "unit/support/catch.hpp"

namespace {

bool has_skipped = false;

}  // namespace

void fifomux::test::skip(const char* needed) {
  if (std::getenv("CI") != nullptr) FAIL("needs " << needed);
  WARN("skipped: needs " << needed);
  has_skipped = true;
}

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;  // CTest's SKIP_RETURN_CODE
  if (Catch::Session().run(argc, argv) != 0) return EXIT_FAILURE;
  return has_skipped ? kSkipped : EXIT_SUCCESS;
}
