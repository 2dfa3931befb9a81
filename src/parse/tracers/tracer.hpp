#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "parse/cells/histogram_builder.hpp"
#include "parse/frame/framer.hpp"
#include "parse/scan/row_scanner.hpp"

namespace fifomux {

/// An entry of several lines whose last line has not come.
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

  /// Which lines it gets. One that no line of its own has opened may not be an entry after all.
  enum class Claim : std::uint8_t {
    kEveryLine,
    kUnlessTracers,  // which come first, as does the --end text
    kUnlessRows,     // of the open table, too
  };

  virtual ~OpenEntry() = default;

  virtual Step read(const Line& line) = 0;
  /// Takes many lines at once, if it can. `lines` is as for RowScanner::scan().
  virtual std::size_t scan(std::string_view /*lines*/, std::uint64_t& /*last_line*/) { return 0; }
  [[nodiscard]] virtual Claim claim() const { return Claim::kEveryLine; }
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

/// The key that one of DTrace's histograms belongs to. printa(@a, @b) draws several under one key,
/// or values among them.
struct HistogramOwner {
  [[nodiscard]] bool has_key() const { return key && !key->key().empty(); }
  void persist(auto& archive) { archive(key, position); }

  std::optional<KeyBuilder> key;  // none if it could not be read
  std::size_t position = 0;       // among the key's values and histograms
};

/// What the readers of one input's lines work with.
struct ReadContext {
  /// What the values of a row mean, if it has this many and stands under no header.
  [[nodiscard]] std::span<const ValueName> listed_values(std::size_t count) const {
    return {listed.data(), std::min(count, listed.size())};
  }
  [[nodiscard]] bool is_inside_entry() const { return entry && entry->has_closing_line(); }

  const ParseSettings& settings;
  ParseReport& report;
  RowScanner& scanner;
  Framer out;
  ValueNames listed = settings.description().values;
  KnownLayouts layouts;
  std::unique_ptr<OpenEntry> entry;
  /// A histogram has just ended, and another, or a value, may follow under the same key.
  std::optional<HistogramOwner> histogram_above;
  /// The last histogram with no key, for as long as they seem to be running totals.
  std::optional<Histogram> histogram_totals;
  bool has_stacks = false;
};

/// A format whose entries begin with a line that is unlike any other. The lines that no tracer
/// claims are read as DTrace's, or as any table.
struct Tracer {
  Format format = Format::kAuto;  // kAuto, unless --format is to have a name for it
  /// It is not asked about a line that the row scanner takes for an ordinary row: one that fits a
  /// known layout, ends in a number, and has none of :;<=>?@| beside a blank.
  bool (*claims)(std::string_view line) = nullptr;
  /// Reads a line that it claims. Returns the entry that this leaves open, if any.
  std::unique_ptr<OpenEntry> (*read)(const Line& line, const std::optional<Line>& title,
                                     ReadContext& context) = nullptr;
  /// Whether the line just above a claimed `line` is its title, which read() then gets.
  bool (*is_title)(std::string_view above, std::string_view line) = nullptr;
  /// Whether two lines open an entry, though neither would by itself. read() then gets both.
  bool (*claims_pair)(std::string_view above, std::string_view line) = nullptr;
  /// An empty entry, if that `kind` is one of its own.
  std::unique_ptr<OpenEntry> (*make_entry)(std::string_view kind, ReadContext& context) = nullptr;
};

/// The kind of entry that skips the end of one whose start was lost.
inline constexpr std::string_view kTornEntry = "torn";

/// An empty entry to load a saved one into, or null if no tracer has that kind.
std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context);

/// The tracer that claims the line, or the pair of lines, among those that --format allows.
const Tracer* find_tracer(std::string_view line, const ParseSettings& settings);
const Tracer* find_tracer(std::string_view above, std::string_view line,
                          const ParseSettings& settings);

/// The lines of a histogram, a bucket to each. If one is bad, all are skipped: the percentiles of a
/// part would be wrong.
class BucketLines : public OpenEntry {
 public:
  explicit BucketLines(ReadContext& context)
      : context_(context), builder_(context.settings.max_line) {}

  Step read(const Line& line) override;
  [[nodiscard]] bool is_inner_line(std::string_view line) const override;
  void discard(const Line& bad) override;
  void finish() final;
  void persist(Archive& archive) override { archive(builder_, is_discarded_); }

 protected:
  [[nodiscard]] ReadContext& context() const { return context_; }
  [[nodiscard]] bool has_buckets() const { return !builder_.empty(); }

 private:
  virtual std::optional<LabelledCount> read_bucket(std::string_view line) = 0;
  /// Whether the line has the form of a bucket, however badly.
  [[nodiscard]] virtual bool is_like_bucket(std::string_view line) const = 0;
  virtual void write(const Histogram& histogram) = 0;

  ReadContext& context_;
  HistogramBuilder builder_;
  bool is_discarded_ = false;
};

/// Begins the entry of a histogram whose `key` was read from the `title` above it, if it has one.
void begin_histogram_entry(Key key, const std::optional<Line>& title, ReadContext& context);

}  // namespace fifomux
