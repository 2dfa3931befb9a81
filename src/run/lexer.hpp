#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Finds names and brackets in D and in bpftrace's language, which are alike as far as that goes.
// It knows nothing of what they mean.

namespace fifomux::run {

/// A part of a script's text.
struct Extent {
  [[nodiscard]] std::string_view in(std::string_view text) const {
    return text.substr(begin, end - begin);
  }

  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The text with its comments, literals and preprocessor lines blanked out, so that offsets stay
/// the same. The functions below take its result.
std::string code_of(std::string_view text);

/// The first offset from `at` on that is not white space, or the end of the code.
std::size_t next_token(std::string_view code, std::size_t at);
/// The code before `at`, without white space at its end.
std::string_view code_before(std::string_view code, std::size_t at);
/// Empty if no name begins there.
Extent name_at(std::string_view code, std::size_t at);
/// The offset of the bracket that closes the one at `at`, or the end of the code.
std::size_t closing_bracket(std::string_view code, std::size_t at, char closing);
/// The name of the function among whose arguments `at` lies, or nothing.
std::string_view enclosing_call(std::string_view code, std::size_t at);

}  // namespace fifomux::run
