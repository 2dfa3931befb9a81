#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "parse/lines/report.hpp"

namespace fifomux {

/// The last few lines that were no rows. Above a table they are its title, its header and its
/// summary; with no table under them they were lost data. So they are counted only once that is
/// known.
class Preamble {
 public:
  explicit Preamble(ParseReport& report) : report_(report) {}

  enum class Kind : std::uint8_t {
    kText,
    kTextUnderRow,  // is more likely a row that failed
    kSummary,       // begins with the time
    kTimedRow,      // the same, but it goes on like a row
    kBlank,
    kMaxValue = kBlank,
  };
  void add(const Line& line, Kind kind, Skip why = Skip::kNoValue);
  [[nodiscard]] bool empty() const { return lines_.empty(); }

  enum class Next : std::uint8_t { kNothing, kEntry, kHeader, kRule };
  /// Says what each line was, now that the `next` is known. Returns the title, if one was.
  std::string resolve(Next next);
  /// The same, where the line with this `number` has itself turned out to be a header.
  std::string resolve_as_header(std::uint64_t number);
  using Test = std::function<bool(std::string_view)>;
  std::string take_timed(std::uint64_t number, const Test& is_wanted);

  /// Whether a silence may be the wait for the first row under a header.
  [[nodiscard]] bool may_end_in_header() const;
  void persist(auto& archive) { archive(lines_); }

 private:
  struct Waiting {
    void persist(auto& archive) { archive(text, number, kind, why); }

    std::string text;
    std::uint64_t number;
    Kind kind;
    Skip why;
  };

  void report(const Waiting& line, std::string_view meaning);

  ParseReport& report_;
  std::vector<Waiting> lines_;
};

}  // namespace fifomux
