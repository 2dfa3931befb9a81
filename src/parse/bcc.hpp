#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "parse/block_framer.hpp"

namespace fifomux {

/// Reads the log2 and linear histograms of the bcc tools. Their count tables are ordinary rows.
class BccReader {
 public:
  BccReader(const ParseSettings& settings, ParseReport& report, BlockFramer& framer)
      : settings_(settings), report_(report), framer_(framer) {}

  static bool is_header(std::string_view line);
  /// "avg = 31 usecs, total: 620 usecs, count: 20", which repeats what the histogram shows.
  static bool is_summary(std::string_view line);

  /// `section` is the "NAME = VALUE" line above the header, if there is one.
  void begin(const std::optional<Line>& section, const Line& header);
  /// While inside_entry(), gets every line first. Returns false if it is no bucket.
  bool read_inside(const Line& line);
  /// Nothing marks the last bucket, so a pause sends those that have come.
  void pause();
  void finish();
  void abandon() { histogram_.clear(); }

  [[nodiscard]] bool inside_entry() const { return inside_; }

 private:
  const ParseSettings& settings_;
  ParseReport& report_;
  BlockFramer& framer_;
  bool inside_ = false;
  std::string key_;
  Histogram histogram_;
};

}  // namespace fifomux
