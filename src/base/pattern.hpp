#pragma once

#include <fnmatch.h>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace fifomux {

/// A regular expression that matches in linear time, so that no line can stall the loop.
class Pattern {
 public:
  Pattern() = default;  // to be loaded
  /// Throws SettingError.
  explicit Pattern(std::string text);

  [[nodiscard]] bool found_in(std::string_view line) const;
  /// Returns `text` as replace_in() takes it: with \1 for $1 or ${1}. Throws SettingError.
  [[nodiscard]] std::string checked_replacement(std::string text) const;
  /// Replaces every match.
  void replace_in(std::string& text, const std::string& replacement) const;
  /// Lower-case substrings for a quick test: every match contains one of them, ignoring case. Empty
  /// if the expression gives none.
  [[nodiscard]] std::span<const std::string> required_substrings() const;
  bool operator==(const Pattern& other) const { return text_ == other.text_; }
  void persist(auto& archive) {
    archive(text_);
    if (archive.is_loading()) *this = Pattern(text_);
  }

 private:
  struct Compiled;

  std::string text_;
  std::shared_ptr<const Compiled> compiled_;
};

/// Whether `text` matches a pattern of the shell.
inline bool glob_matches(const std::string& glob, std::string_view text) {
  return ::fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
}

}  // namespace fifomux
