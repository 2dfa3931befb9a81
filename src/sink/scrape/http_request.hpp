#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace fifomux {

/// The head of an HTTP request, as Boost.Beast reads it.
struct HttpRequest {
  static constexpr std::size_t kMaxSize = 8192;

  enum class State : std::uint8_t { kIncomplete, kComplete, kMalformed, kTooLarge };

  /// Throws SettingError if fifomux was built without the parser.
  static void require_library();
  /// `bytes` is all that has come so far.
  static HttpRequest parse(std::string_view bytes);

  State state = State::kIncomplete;
  std::string method;
  std::string path;  // without the query, or the host of an absolute form
  bool takes_chunks = false;
  bool takes_gzip = false;
};

}  // namespace fifomux
