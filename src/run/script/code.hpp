#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace fifomux::run {

/// A part of a script's text.
struct Extent {
  [[nodiscard]] bool empty() const { return begin >= end; }
  bool operator==(const Extent&) const = default;

  std::size_t begin = 0;
  std::size_t end = 0;
};

inline bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Finds names and brackets in D and in bpftrace's language, which are alike as far as that goes.
/// It knows nothing of what they mean.
class Code {
 public:
  explicit Code(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// The text with comments, preprocessor lines and the insides of literals blanked out.
  [[nodiscard]] std::string_view bare() const { return bare_; }
  [[nodiscard]] std::string_view bare(Extent part) const;
  /// A NUL past the end.
  [[nodiscard]] char operator[](std::size_t at) const {
    return at < bare_.size() ? bare_[at] : '\0';
  }
  /// With its literals, but with no comment or newline, so that a copy moves no line.
  [[nodiscard]] std::string one_line(Extent part) const;
  /// Whether a #define mentions a map or an aggregation.
  [[nodiscard]] bool hides_maps() const { return hides_maps_; }

  /// The first offset from `at` on that is not white space, or the end.
  [[nodiscard]] std::size_t next_token(std::size_t at) const;
  [[nodiscard]] Extent trimmed(Extent part) const;
  /// Empty if no name begins there.
  [[nodiscard]] Extent name_at(std::size_t at) const;
  /// Between the bracket at `at` and the one that closes it, or the end.
  [[nodiscard]] Extent inside(std::size_t at) const;
  /// The first of `characters` that stands in no bracket, or the end of `part`.
  [[nodiscard]] std::size_t find(std::string_view characters, Extent part) const;
  /// What stands between the commas of `part`, trimmed.
  [[nodiscard]] std::vector<Extent> list(Extent part) const;

 private:
  std::string text_;
  std::string uncommented_;
  std::string bare_;
  bool hides_maps_ = false;
};

}  // namespace fifomux::run
