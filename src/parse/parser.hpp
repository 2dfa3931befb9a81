#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "parse/lines/line_cleaner.hpp"
#include "parse/lines/line_cutter.hpp"
#include "parse/recognise/messages.hpp"
#include "parse/table/reader.hpp"
#include "parse/tracers/bpftrace_json.hpp"

namespace fifomux {

/// Buffers that a parser needs only while it is being fed, so that all inputs can share them.
struct ParseScratch {
  /// Gives back what a very long line took, which is charged to that line's input.
  void trim();

  std::string lines;
  std::string clean_lines;
  RowScanner scanner;
  bpftrace::JsonReader json;
};

/// Turns one input's bytes into blocks. Lines that fit a known layout are scanned in batches, and
/// each other line goes to the reader of its format. How the bytes were cut into calls makes no
/// difference to the result.
class Parser {
 public:
  Parser(ParseSettings settings, ParseScratch& scratch, ParseReport& report,
         BlockReceiver& receiver);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  void feed(std::string_view bytes);

  /// Nothing has come for `settle`.
  void pause();
  /// The blocks since the last pause may be of several ticks, and are no reason for --sections.
  void ignore_burst() { context_.out.ignore_burst(); }
  /// The bytes about to be fed follow a silence as long as a tick.
  void long_silence();
  /// A mark says that the next line begins another block.
  void end_block();
  /// A mark says that the next block is one printa(), whose rows end in this many values.
  void expect_values(std::uint8_t count);
  /// A mark says that this known tool was told to print no report since boot.
  void expect_no_first_report(std::string command) {
    table_reader_.first_report().expect_none_of(std::move(command));
  }
  /// A mark says that a printing in the script's own form is over, which need not end its block.
  void end_printing() {
    end_gathering();
    finish_entries();
  }
  /// The first rows of a new table are to wait for no more.
  void end_gathering();
  /// The writer has left, or the input has ended.
  void finish();

  /// The rest of a histogram or a stack that is half read will never come.
  void abandon_entries();
  /// Some bytes will never be fed. If they ended `inside_line`, the rest of that is passed over.
  void lose_bytes(bool inside_line);
  [[nodiscard]] std::string_view unfinished_line() const { return cutter_.unfinished(); }
  [[nodiscard]] bool is_inside_line() const {
    return !unfinished_line().empty() || !messages_.interrupted().empty();
  }
  [[nodiscard]] bool is_passing_over_line() const { return cutter_.is_passing_over(); }

  /// All that it has learned and holds, for a new parser with the same settings. Known layouts are
  /// left out, as they change no result.
  void persist(Archive& archive);
  /// The little that a parser with other settings can use: the header that the next rows will stand
  /// under, in whole lines, and then the start of the next line.
  [[nodiscard]] std::string bookmark() const;
  [[nodiscard]] std::string header_bookmark() const { return table_reader_.bookmark(); }
  /// Finishes all that the bookmark does not carry, as the next bytes will go to another parser.
  void leave_at_bookmark();
  void go_on_from(std::string_view bookmark);

  /// Lines have been read of an entry whose last line has not.
  [[nodiscard]] bool is_inside_entry() const { return context_.is_inside_entry(); }
  [[nodiscard]] bool is_holding() const {
    return assembler_.is_holding() || context_.entry || table_reader_.is_gathering();
  }
  /// Whether any has been read since this writer began, or since bytes were last lost.
  [[nodiscard]] bool has_entries() const {
    return context_.out.has_entries() || table_reader_.is_gathering();
  }
  /// Whether the last entry was an event. Events have no ticks, so only a pause ends their block.
  [[nodiscard]] bool is_among_events() const;
  /// See remedy_for().
  [[nodiscard]] std::string remedy(std::string_view line, Skip why) const;
  [[nodiscard]] const ParseSettings& settings() const { return settings_; }
  /// While explaining, those of its tables so far.
  [[nodiscard]] std::string descriptions() const { return table_reader_.used().yaml(); }
  /// What the input has turned out to be.
  [[nodiscard]] Format format() const;
  [[nodiscard]] std::uint64_t rows() const { return context_.out.rows(); }

 private:
  friend Release2;

  void clean_and_read(std::string_view lines);
  void read_lines(std::string_view lines);
  [[nodiscard]] bool may_scan() const;
  std::size_t scan(std::string_view lines);
  void read_line(std::string_view text);
  bool read_json(const Line& line);
  void read_text(const Line& line);
  bool read_epoch(const Line& line);
  bool read_timed_map(const Line& line);
  bool read_timed_entry(const Line& line);
  void report_stamp();
  bool read_in_open_entry(const Line& line);
  void end_entry_at_doubtful_line();
  [[nodiscard]] const Tracer* tracer_for(std::string_view line) const;
  void read_claimed(const Line& line, const Tracer& tracer);
  bool is_ignored(const Line& line);

  bool detect_json_document(std::string_view start);
  void skip_whole(const Line& line);
  void end_text();
  void finish_entries();
  void expect_torn_entry();
  std::string take_unfinished_line();

  ParseSettings settings_;
  ParseScratch& scratch_;
  ReadContext context_;
  LineCutter cutter_;
  LineCleaner cleaner_;
  Messages messages_;
  Assembler assembler_;
  table::Reader table_reader_;
  std::optional<KeptLine> doubtful_line_;  // it ends the open entry, or is a bad line in it
  bool entry_is_timed_ = false;            // so each of its lines may begin with the time
  Format format_;
  std::uint64_t line_number_ = 0;
  std::optional<std::chrono::seconds> stamp_second_;
  std::optional<TimeLine> stamp_;  // of the next line, if it is still to be reported
  bpftrace::JsonStream json_;
  bool in_json_document_ = false;  // DTrace's, which lasts until its writer leaves
};

}  // namespace fifomux
