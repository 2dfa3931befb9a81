#include "input/reader.hpp"

#include <unistd.h>

#include <array>

namespace fifomux {

std::optional<std::string_view> read_some(int fd, std::span<char> buffer) {
  alignas(64) static std::array<char, kReadSize> shared;
  if (buffer.empty()) buffer = shared;
  const ssize_t size = ::read(fd, buffer.data(), buffer.size());
  if (size < 0) return std::nullopt;
  return std::string_view(buffer.data(), static_cast<std::size_t>(size));
}

}  // namespace fifomux
