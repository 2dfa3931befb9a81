#pragma once

#include <cstdint>
#include <vector>

#include "metric/blocks.hpp"

namespace fifomux {

/// Decides when to advise --sections. A burst is what comes between two silences or tick lines. If
/// burst after burst has more than one block of a table, those are probably different aggregations.
///
/// One printa() that is faster than DTrace's switchrate does that too. But its blocks are many, or
/// come from one snapshot, so that the later ones repeat the first or have been cleared.
class SectionsHint {
 public:
  void begin_block(std::uint64_t table);
  [[nodiscard]] bool is_watching() const { return is_in_block_; }
  /// Call it only while is_watching().
  void note_last_row(const HashedKey& key, const Number& value) {
    blocks_.back() = {blocks_.back().table, key.hash, value};
  }
  void end_block() { is_in_block_ = false; }

  enum class End : std::uint8_t { kTickLine, kSilence };
  /// Returns whether to advise --sections.
  bool end_burst(End end);
  /// Forgets this burst, which may hold several ticks and so proves nothing.
  void ignore_burst();

 private:
  /// Blocks are compared by their last row, which has the largest value, as DTrace sorts them.
  struct Block {
    std::uint64_t table;
    std::uint64_t key_hash;
    Number value;
  };

  [[nodiscard]] bool has_several_aggregations(End end) const;

  std::vector<Block> blocks_;  // the first few of this burst
  bool is_in_block_ = false;
  unsigned suspect_bursts_ = 0;  // in a row
};

}  // namespace fifomux
