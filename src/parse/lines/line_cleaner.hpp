#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "parse/cells/time_line.hpp"
#include "parse/settings.hpp"

namespace fifomux {

/// Takes off what was added to a tool's lines on their way here: a terminal's escapes, its echo of
/// ^C and its CRs, and the stamps of ts(1), the journal and `docker logs -t`.
class LineCleaner {
 public:
  explicit LineCleaner(const ParseSettings& settings) : settings_(settings) { restart(); }

  struct Clean {
    std::string_view lines;
    std::optional<TimeLine> stamp;  // that they all had
  };
  /// Takes at least one line from the start of `lines`. Both they and the result, which may be in
  /// `buffer`, are as a LineCutter gives them.
  Clean next(std::string_view& lines, std::string& buffer);
  /// The next lines come from another writer.
  void restart();

  void persist(auto& archive) { archive(stamps_); }

 private:
  /// A table can have such a time in its first column, but then not in its header too. So it takes
  /// a stamp on the first two lines to decide that all have one.
  enum class Stamps : std::uint8_t {
    kUnknown,
    kOnFirstLine,
    kOnEveryLine,
    kNone,
    kMaxValue = kNone
  };

  const ParseSettings& settings_;
  Stamps stamps_ = Stamps::kUnknown;
};

}  // namespace fifomux
