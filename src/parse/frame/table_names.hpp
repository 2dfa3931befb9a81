#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "parse/settings.hpp"

namespace fifomux {

/// Names the unnamed blocks of a tick, by the title above them or by their position.
class Sections {
 public:
  explicit Sections(std::span<const Section> sections) : sections_(sections) {}

  [[nodiscard]] bool empty() const { return sections_.empty(); }

  /// The section whose title was read names the blocks that follow.
  void title(const Section& section);
  /// Text that is no known title may be an unknown one, whose rows must not take the last name.
  void other_text(std::string_view line);

  /// The next block is the first of a tick.
  void start_tick();
  [[nodiscard]] bool tick_is_complete() const { return next_ >= sections_.size(); }

  /// Whether the last name_block() went back to an earlier section, and so began a new tick.
  [[nodiscard]] bool wrapped_around() const { return wrapped_around_; }

  /// Names the block that begins. A printa() with no format opens with a newline, even one with no
  /// rows, so for its blocks `newlines` tells how many were empty.
  std::string_view name_block(std::optional<std::size_t> newlines);

  void persist(auto& archive) {
    const std::size_t titled =
        archive.pass(titled_ != nullptr ? static_cast<std::size_t>(titled_ - sections_.data())
                                        : sections_.size());
    titled_ = titled < sections_.size() ? &sections_[titled] : nullptr;
    archive(title_used_, next_, wrapped_around_, newlines_proven_, newlines_mislead_);
  }

 private:
  [[nodiscard]] bool by_title() const { return !sections_.empty() && sections_[0].title; }

  std::span<const Section> sections_;
  const Section* titled_ = nullptr;
  bool title_used_ = false;
  std::size_t next_ = 0;
  bool wrapped_around_ = false;
  bool newlines_proven_ = false;   // two blocks were seen just one newline apart
  bool newlines_mislead_ = false;  // the script prints blank lines of its own
};

/// What a header tells of the table under it.
struct TableHeader {
  void persist(auto& archive) { archive(hash, measure, description); }

  std::uint64_t hash = 0;  // of its headings, however they were spaced
  std::string measure;     // the name of its first
  Description description;
};

/// Tells the unnamed tables of one input apart: by title, by header, and in DTrace's output that is
/// not quiet, by position after the probe line.
///
/// A title or a header may be printed only once, so a block belongs to a known table whenever
/// nothing above it says otherwise.
class TableNames {
 public:
  // What stands above the next block.
  void title(std::string_view text);
  void header(const TableHeader& header);
  /// The table under the last header had no rows.
  void forget_header() { header_.reset(); }

  enum class Tick : std::uint8_t { kNoProbe, kProbe, kEndProbe, kMaxValue = kEndProbe };
  void start_tick(Tick tick);
  /// A silence suggests that a tick is over.
  void expect_tick() { is_first_of_tick_ = true; }
  /// The next bytes come from another writer, most likely the same script.
  void restart();

  /// Sets the table and the labels of the `block` that begins. `own` is the header that its rows
  /// were read by, if any. `newlines` is as for Sections::name_block().
  void name_block(const TableHeader* own, std::optional<std::size_t> newlines, Description& block);
  /// The block is DTrace's dump at exit, which has nothing between its aggregations.
  [[nodiscard]] bool is_in_dump() const { return is_in_dump_; }

  void persist(Archive& archive);

 private:
  friend Release2;

  /// What tells a table from the others. A part that is empty or 0 was not printed.
  struct Signature {
    std::string title;
    std::uint64_t header = 0;
    std::size_t position = 0;

    bool operator==(const Signature&) const = default;
    void persist(auto& archive) { archive(title, header, position); }
  };
  /// What the numbers in a table's titles have turned out to be.
  enum class Numbers : std::uint8_t { kOne, kSeveral, kOfThings, kMaxValue = kOfThings };
  struct Known {
    void persist(auto& archive) {
      archive(signature, table, labels, last_block, is_of_earlier_writer, first_number, numbers);
    }

    Signature signature;
    Description::Table table;
    std::optional<Description::Labels> labels;
    std::uint64_t last_block = 0;
    bool is_of_earlier_writer = true;
    std::string first_number;  // in its title
    Numbers numbers = Numbers::kOne;
  };

  /// May give this signature to a table that had none.
  Known* find(const Signature& signature, const TableHeader* own);
  bool is_of_other_thing(Known& known) const;
  Known& add(const Signature& signature, const TableHeader* header, const TableHeader* own);
  [[nodiscard]] std::string unused_name(const Signature& signature,
                                        const TableHeader* header) const;

  std::list<Known> tables_;  // in the order they came
  std::uint64_t blocks_ = 0;

  // What has come since the last block.
  std::string title_;
  std::string title_number_;  // its first word and the number after it, if it has such
  std::optional<TableHeader> header_;
  bool is_first_of_tick_ = true;

  Tick probe_ = Tick::kNoProbe;  // the last that fired
  std::size_t position_ = 0;
  bool is_in_dump_ = false;
};

}  // namespace fifomux
