#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace fifomux {

/// One gzip stream, made piece by piece.
class Gzip {
 public:
  enum class Last : bool { kNo, kYes };

  /// Whether fifomux was built with zlib. If not, the constructor throws.
  static bool is_available();

  Gzip();
  ~Gzip();

  /// Returns the next bytes of the stream, which may be none.
  std::string add(std::string_view text, Last last);

 private:
  struct Stream;

  std::unique_ptr<Stream> stream_;
};

enum class Compression : std::uint8_t { kNone, kGzip, kSnappy };

/// Throws SettingError if fifomux was built without its library.
void require_library(Compression compression);
std::string compress(std::string_view text, Compression compression);

}  // namespace fifomux
