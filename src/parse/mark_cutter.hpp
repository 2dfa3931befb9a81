#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fifomux {

/// Takes the marks out of bytes that come in any pieces. One may begin in mid-line, where the last
/// writer broke off.
class MarkCutter {
 public:
  struct Cut {
    std::string_view text;
    bool is_mark = false;  // then `text` has no newline, and is cut short if it is far too long
  };

  /// Takes the next cut from the start of `bytes`; nothing once they are used up. The text may be
  /// in `buffer`.
  std::optional<Cut> next(std::string_view& bytes, std::string& buffer);
  /// Drops an unfinished mark. If too little of it had come to be sure that it is one, returns
  /// those bytes, which are then ordinary text.
  std::string take_unfinished();

  void persist(auto& archive) { archive(unfinished_); }

 private:
  std::string unfinished_;
};

}  // namespace fifomux
