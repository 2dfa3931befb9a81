#define CATCH_CONFIG_RUNNER
#include "unit/support/catch.hpp"

int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
