#include "run/workspace.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "base/hash.hpp"
#include "base/words.hpp"
#include "os/fd.hpp"

namespace fifomux::run {
namespace {

constexpr std::size_t kHashDigits = 16;

std::string make_private_directory() {
  std::string path =
      std::filesystem::absolute(std::filesystem::temp_directory_path()) / "fifomux-run.XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), path);
  }
  return path;
}

}  // namespace

Workspace::Workspace() : directory_(make_private_directory()), is_own_(true) {
  std::random_device random;
  token_ = fmt::format("fifomux-{:08x}{:08x}", random(), random());
}

Workspace::Workspace(std::string token, std::string directory)
    : token_(std::move(token)), directory_(std::move(directory)) {}

Workspace::~Workspace() {
  std::error_code ignored;
  if (is_own_) std::filesystem::remove_all(directory_, ignored);
}

std::string Workspace::write(std::string_view name, std::string_view text) {
  if (contains(name, "..")) name.remove_prefix(name.rfind('/') + 1);
  // A wrapper may start the same tracer again and again.
  std::string path = fmt::format("{}/{:0{}x}/{}", directory_, stable_hash(text), kHashDigits, name);
  if (std::filesystem::exists(path)) return path;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRWXU));
  if (!file || !write_all(file.get(), text)) {
    throw std::system_error(errno, std::generic_category(), path);
  }
  listing_ += fmt::format("\n# {}\n{}\n", path, text);
  return path;
}

std::string Workspace::as_of_user(std::string message) const {
  for (std::size_t at = 0; (at = message.find(token_, at)) != kNowhere;) {
    message.erase(at, token_.size());
  }
  for (std::size_t at = 0; (at = message.find(directory_ + '/', at)) != kNowhere;) {
    message.erase(at, directory_.size() + kHashDigits + 2);
  }
  return message;
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char c) {
    return is_alphanumeric(c) || std::string_view("+,-./:=@_").find(c) != kNowhere;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

}  // namespace fifomux::run
