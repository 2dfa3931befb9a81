#pragma once

#include <fnmatch.h>

#include <string>
#include <string_view>

namespace fifomux {

/// Whether `text` matches a pattern of the shell.
inline bool glob_matches(const std::string& glob, std::string_view text) {
  return ::fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
}

}  // namespace fifomux
