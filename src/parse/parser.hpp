#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "metric/blocks.hpp"
#include "parse/bcc.hpp"
#include "parse/block_framer.hpp"
#include "parse/bpftrace.hpp"
#include "parse/report.hpp"
#include "parse/settings.hpp"
#include "parse/table.hpp"

namespace fifomux {

/// Turns one input's bytes into blocks: cuts them into lines, and hands each line to the reader of
/// its format. How the bytes were cut into calls makes no difference to the result.
class Parser {
 public:
  Parser(ParseSettings settings, ParseReport& report, BlockReceiver& receiver);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  /// Copies only a last line that is unfinished or undecided.
  void feed(std::string_view data);

  /// Nothing has come for `settle`.
  void pause();
  /// The bytes about to be fed follow a silence as long as a tick.
  void long_silence();
  /// The writer has left, or the input has ended.
  void finish();

  /// Some bytes will never be fed. If they ended `inside_line`, the rest of that is passed over.
  void lose_bytes(bool inside_line);
  [[nodiscard]] std::string_view unfinished_line() const { return torn_; }
  [[nodiscard]] bool is_passing_over_line() const { return discarding_; }
  /// Gives up the start of a line whose end has not come, for another parser to be fed.
  std::string take_unfinished_line();

  /// Lines have been read of an entry whose last line has not.
  [[nodiscard]] bool inside_entry() const {
    return table_.inside_entry() || bpftrace_.inside_entry();
  }
  [[nodiscard]] const ParseSettings& settings() const { return settings_; }
  /// What the input has turned out to be.
  [[nodiscard]] Format format() const { return format_; }

 private:
  std::string_view finish_torn_line(std::string_view data);
  bool enters_document(std::string_view start);
  void keep_torn_line(std::string_view data);
  void skip_whole(const Line& line);
  std::size_t read_run(std::string_view data);
  void read_line(std::string_view text);
  bool read_diagnostic(const Line& line);
  bool read_json(const Line& line);
  void dispatch(const Line& line);
  void finish_entries();
  void abandon_entries();
  [[nodiscard]] bool allows(Format format) const {
    return settings_.format == Format::kAuto || settings_.format == format;
  }

  ParseSettings settings_;
  ParseReport& report_;
  BlockFramer framer_;
  TableReader table_;
  MapWriter maps_;
  BpftraceReader bpftrace_;
  BccReader bcc_;
  Format format_;

  std::uint64_t line_number_ = 0;
  std::string torn_;         // the start of a line whose end has not come
  std::string interrupted_;  // the start of a line that a diagnostic cut into
  std::string printed_;      // the same, of the text inside JSON
  bool discarding_ = false;  // up to the next newline
  bool in_document_ = false;
  int quoted_lines_ = 0;  // of the script, which may follow a diagnostic
};

}  // namespace fifomux
