#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "parse/block_framer.hpp"
#include "parse/row.hpp"
#include "parse/stack_key.hpp"

namespace fifomux {

/// What stats() gives for one key.
struct MapStats {
  Number count;
  Number average;
  Number total;
};

/// Passes on the entries of bpftrace's maps, the same way for text and for JSON.
class MapWriter {
 public:
  MapWriter(const ParseSettings& settings, ParseReport& report, BlockFramer& framer)
      : report_(report), framer_(framer), splitter_(settings) {}

  /// Starts an entry of the map `name`, which has no `@`. `keys` is what stands between the
  /// brackets; a stack in it runs over several lines.
  void begin(std::string_view name, std::optional<std::string_view> keys, std::string_view comma);
  void add(const Line& line, const Number& value);
  void add(const Line& line, const MapStats& stats);
  void add(const Histogram& histogram);
  void explain(const Line& line, std::string_view kind, std::string_view rest = {});

 private:
  void split_keys(std::string_view keys, std::string_view comma);
  std::string_view stack_key(std::string_view keys, std::string_view comma);

  ParseReport& report_;
  BlockFramer& framer_;
  RowSplitter splitter_;
  StackKey stack_;
  std::vector<std::string_view> parts_;
  Entry entry_;
};

/// Reads maps as bpftrace prints them without -f json.
class BpftraceReader {
 public:
  BpftraceReader(const ParseSettings& settings, ParseReport& report, BlockFramer& framer,
                 MapWriter& maps)
      : settings_(settings), report_(report), framer_(framer), maps_(maps) {}

  static bool is_map_line(std::string_view line);

  /// `line` is a map line.
  void read(const Line& line);
  /// While inside_entry(), gets every line first. Returns false if it is no part of the entry.
  bool read_inside(const Line& line);
  /// As TableReader::read_run(), after read() took a row.
  std::size_t read_run(std::string_view data, std::uint64_t& line_number);
  void finish();
  void abandon() { mode_ = Mode::kBetween; }

  [[nodiscard]] bool inside_entry() const { return mode_ != Mode::kBetween; }

 private:
  enum class Mode : std::uint8_t { kBetween, kStack, kBuckets };

  void read_entry(const Line& line, std::string_view text);

  const ParseSettings& settings_;
  ParseReport& report_;
  BlockFramer& framer_;
  MapWriter& maps_;
  Mode mode_ = Mode::kBetween;
  std::string opening_;  // "@name[" of the last row
  std::uint64_t last_row_ = 0;
  std::string entry_;  // the lines of an entry so far
  std::string title_;
  Histogram histogram_;
};

}  // namespace fifomux
