#pragma once

#include <set>
#include <string>

namespace fifomux {

/// What could not be done to bring the inputs in step with a scan.
struct InputReport {
  std::set<std::string> problems;
  bool out_of_descriptors = false;
  bool needs_retry = false;
  bool host_input_unread = false;
};

}  // namespace fifomux
