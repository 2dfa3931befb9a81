#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace fifomux {

/// Makes whole lines of bytes that come in any pieces. Most stay where they are; only those at the
/// two ends of a piece are copied.
class LineCutter {
 public:
  struct Cut {
    enum class Kind : std::uint8_t {
      kLines,    // with their newlines, and kLinePadding bytes can be read past their end
      kTooLong,  // the start of a line whose end has not come; the rest of it is passed over
    };

    Kind kind;
    std::string_view text;
  };

  explicit LineCutter(Bytes max_line) : max_line_(max_line) {}

  /// Takes the next cut from the start of `bytes`; nothing once they are used up. The text may be
  /// in `buffer`.
  std::optional<Cut> next(std::string_view& bytes, std::string& buffer);

  /// Of a line that begins with `start`. One of JSON holds a whole map, and not just a row.
  [[nodiscard]] Bytes limit_for(std::string_view start) const {
    constexpr Bytes kRoomForMap = 32;
    return start.starts_with('{') && max_line_ < SIZE_MAX / kRoomForMap ? kRoomForMap * max_line_
                                                                        : max_line_;
  }

  /// The start of a line whose end has not come.
  [[nodiscard]] std::string_view unfinished() const { return unfinished_; }
  std::string take_unfinished();
  /// Whether everything up to the next newline is to be passed over.
  [[nodiscard]] bool is_passing_over() const { return passing_over_; }
  void set_passing_over(bool on) { passing_over_ = on; }

  void persist(auto& archive) { archive(unfinished_, passing_over_); }

 private:
  Cut copy_to(std::string& buffer, Cut::Kind kind, std::string_view rest);

  Bytes max_line_;
  std::string unfinished_;
  bool passing_over_ = false;
};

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
