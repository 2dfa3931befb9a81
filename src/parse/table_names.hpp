#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metric/blocks.hpp"

namespace fifomux {

/// What a header tells of the table under it.
struct TableHeader {
  void persist(auto& archive) { archive(hash, measure, key_tags); }

  std::uint64_t hash = 0;                            // of its headings, however they were spaced
  std::string measure;                               // the name of its first
  std::optional<std::vector<std::string>> key_tags;  // see Table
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

  /// The table of the block that begins. `own` is the header that its rows were read by, if any.
  /// `newlines` is as for Sections::name_block().
  const Table& name_block(const TableHeader* own, std::optional<std::size_t> newlines);
  /// The block is DTrace's dump at exit, which has nothing between its aggregations.
  [[nodiscard]] bool is_in_dump() const { return is_in_dump_; }

  [[nodiscard]] const Table* find(std::uint64_t id) const;
  void persist(auto& archive) {
    archive(tables_, blocks_, title_, header_, is_first_of_tick_, probe_, position_, is_in_dump_);
  }

 private:
  /// What tells a table from the others. A part that is empty or 0 was not printed.
  struct Signature {
    std::string title;
    std::uint64_t header = 0;
    std::size_t position = 0;

    bool operator==(const Signature&) const = default;
    void persist(auto& archive) { archive(title, header, position); }
  };
  struct Known {
    void persist(auto& archive) { archive(signature, table, last_block); }

    Signature signature;
    Table table;
    std::uint64_t last_block = 0;
  };

  /// May give this signature to a table that had none.
  Known* find(const Signature& signature, const TableHeader* own);
  Known& add(const Signature& signature, const TableHeader* header, const TableHeader* own);
  [[nodiscard]] std::string unused_name(const Signature& signature,
                                        const TableHeader* header) const;

  std::list<Known> tables_;  // in the order they came
  std::uint64_t blocks_ = 0;

  // What has come since the last block.
  std::string title_;
  std::optional<TableHeader> header_;
  bool is_first_of_tick_ = true;

  Tick probe_ = Tick::kNoProbe;  // the last that fired
  std::size_t position_ = 0;
  bool is_in_dump_ = false;
};

}  // namespace fifomux
