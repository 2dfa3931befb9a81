#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "parse/lines/report.hpp"
#include "parse/settings.hpp"

namespace fifomux {

/// Takes a tracer's own messages out from among its lines. With 2>&1 a message can land in the
/// middle of a row, whose two halves then have to be put together again.
class Messages {
 public:
  Messages(const ParseSettings& settings, ParseReport& report)
      : settings_(settings), report_(report) {}

  /// Returns whether the line is a message or ends in one, which is then reported. What a row has
  /// in its cells is no message, and `is_row` tells whether the whole line is one of the open
  /// table.
  bool read(const Line& line, const std::function<bool()>& is_row);

  /// The start of a line that a message cut into. The next line that is no message is its rest.
  [[nodiscard]] std::string_view interrupted() const { return interrupted_; }
  std::string take_interrupted() { return std::exchange(interrupted_, {}); }
  /// Whether it expects neither the rest of an interrupted line nor a quotation of the script.
  [[nodiscard]] bool is_idle() const { return interrupted_.empty() && quoted_lines_ == 0; }

  void persist(auto& archive) { archive(interrupted_, quoted_lines_); }

 private:
  [[nodiscard]] bool is_data(std::string_view line, const Diagnostic& diagnostic) const;
  bool read_quotation(const Line& line);

  const ParseSettings& settings_;
  ParseReport& report_;
  std::string interrupted_;
  int quoted_lines_ = 0;  // of the script, which may still follow the last message
};

}  // namespace fifomux
