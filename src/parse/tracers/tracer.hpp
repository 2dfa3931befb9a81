#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/archive.hpp"
#include "parse/read_context.hpp"

namespace fifomux {

/// An entry of several lines whose last line has not come. It gets every line first.
class OpenEntry {
 public:
  struct Step {
    static Step more() { return {true, false}; }
    /// The line ends this entry, and may open the `next`.
    static Step last(std::unique_ptr<OpenEntry> next = {}) { return {true, true, std::move(next)}; }
    /// The entry was over before this line.
    static Step not_mine() { return {false, true}; }
    /// The entry seems to be over. But if the next line is_inner_line(), this was a damaged line of
    /// it.
    static Step in_doubt() { return {false, false}; }

    bool took_line;
    bool is_over;
    std::unique_ptr<OpenEntry> next;
  };

  virtual ~OpenEntry() = default;

  virtual Step read(const Line& line) = 0;
  /// Whether the line can only come from the middle of such an entry.
  [[nodiscard]] virtual bool is_inner_line(std::string_view /*line*/) const { return false; }
  /// One of its lines was damaged, so nothing of it may be written.
  virtual void discard(const Line& /*bad*/) {}
  /// No more lines have come: writes what it has, or counts that as skipped.
  virtual void finish() = 0;
  /// Whether a line of its own ends it. If not, finish() is also called at each pause, and lines
  /// may still follow.
  [[nodiscard]] virtual bool has_closing_line() const { return true; }

  /// The name under which it is saved, and by which its Tracer makes one to load.
  [[nodiscard]] virtual std::string_view kind() const = 0;
  virtual void persist(Archive& archive) = 0;
};

/// A format whose entries begin with a line that is unlike any other. The lines that no tracer
/// claims are read as DTrace's, or as any table.
struct Tracer {
  Format format;  // kAuto, unless --format is to have a name for it
  /// It is not asked about a line that the row scanner takes for an ordinary row: one that fits a
  /// known layout, ends in a number, and has none of :;<=>?@| beside a blank.
  bool (*claims)(std::string_view line);
  /// Reads a line that it claims. Returns the entry that this leaves open, if any.
  std::unique_ptr<OpenEntry> (*read)(const Line& line, const std::optional<Line>& title,
                                     ReadContext& context);
  /// Whether the line just above a claimed `line` is its title, which read() then gets.
  bool (*is_title)(std::string_view above, std::string_view line) = nullptr;
  /// Whether two lines open an entry, though neither would by itself. read() then gets both.
  bool (*claims_pair)(std::string_view above, std::string_view line) = nullptr;
  /// An empty entry, if that `kind` is one of its own.
  std::unique_ptr<OpenEntry> (*make_entry)(std::string_view kind, ReadContext& context) = nullptr;
};

/// An empty entry to load a saved one into, or null if no tracer has that kind.
std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context);

/// The tracer that claims the line, or the pair of lines, among those that --format allows.
const Tracer* find_tracer(std::string_view line, const ParseSettings& settings);
const Tracer* find_tracer(std::string_view above, std::string_view line,
                          const ParseSettings& settings);

}  // namespace fifomux
