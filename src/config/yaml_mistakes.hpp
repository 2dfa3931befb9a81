#pragma once

#include <string_view>
#include <vector>

namespace fifomux {

/// The mistakes that people make in YAML, found in the text as they typed it: the parser lets some
/// pass, and describes the others in its own terms. Lines count from 1. An empty text means that
/// there is no mistake.
class YamlMistakes {
 public:
  static constexpr std::string_view kOpenQuote =
      "a quote is opened and not closed, and would take in the lines below; close it";

  /// `text` must outlive it.
  explicit YamlMistakes(std::string_view text);

  /// Where a CR alone ends a line, or 0. The parser would read on, perhaps as one long comment.
  [[nodiscard]] int line_ended_by_cr() const;
  /// Where thousands of brackets are open, or 0. The parser would keep all that follows in memory.
  [[nodiscard]] int line_of_runaway_brackets() const;
  /// Of the value that begins at this place, if it is in quotes.
  [[nodiscard]] std::string_view in_quoted(int line, std::size_t column) const;
  [[nodiscard]] static std::string_view in_unquoted(std::string_view value);

  struct Cause {
    int line;
    std::string_view remedy;
  };
  /// The likely cause of an error that the parser reports on this line.
  [[nodiscard]] Cause behind_error(int line, std::string_view message) const;

 private:
  [[nodiscard]] std::string_view text_of(int line) const;
  [[nodiscard]] bool may_continue(int line) const;

  std::vector<std::string_view> lines_;
};

}  // namespace fifomux
