#pragma once

#include <string>
#include <string_view>

namespace fifomux::run {

/// The secret token of one run's cues, and a directory that only our user can read, for the
/// programs that hold it. A command line is there for all to see.
class Workspace {
 public:
  /// Makes one, and removes it in the end. Throws std::system_error, as does write().
  Workspace();
  /// Uses that of another process.
  Workspace(std::string token, std::string directory);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] const std::string& directory() const { return directory_; }

  /// Returns the path of an executable file with this text, which ends in `name`.
  std::string write(std::string_view name, std::string_view text);
  /// A tracer's message, with the names that were given to write() for its paths, and no token.
  [[nodiscard]] std::string as_of_user(std::string message) const;
  /// All that has been written, each under its path.
  [[nodiscard]] const std::string& listing() const { return listing_; }

 private:
  std::string token_;
  std::string directory_;
  std::string listing_;
  bool is_own_ = false;
};

/// As a shell would take it.
std::string shell_word(std::string_view word);

}  // namespace fifomux::run
