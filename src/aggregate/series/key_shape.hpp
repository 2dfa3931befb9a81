#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aggregate/settings.hpp"
#include "metric/key.hpp"

namespace fifomux {

/// What a script and the rules make of one aggregation's keys: which parts stay, which are tags,
/// and how they are rewritten.
class KeyShape {
 public:
  explicit KeyShape(const Description& description, std::vector<Rewrite> rewrites = {},
                    std::size_t frames = 1);

  /// If it has stacks, its parts with the frames that name those. The rest applies to the result.
  [[nodiscard]] std::optional<KeyBuilder> with_frames(Key key) const;

  /// For each part that stays, the name of its tag or "".
  [[nodiscard]] const std::vector<std::string>& tags() const { return tags_; }
  /// Where a rewrite applies among those, from 0. Nothing if it names a tag that they lack.
  [[nodiscard]] std::optional<std::size_t> position_of(const Rewrite& rewrite) const;

  /// The labels that the script's names give to the parts that stay, if they are no tags.
  [[nodiscard]] std::vector<std::string> segment_names() const;

  [[nodiscard]] bool changes_keys() const {
    return !passed_over_.empty() || !rewrites_.empty() || !merged_.empty();
  }
  /// If nothing describes the keys and this one spells out a process ID beside other text, as in
  /// "PID: 81  CMD: sh", it is only that other text.
  [[nodiscard]] std::optional<KeyBuilder> without_process_id(Key key) const;
  /// How many parts stay of a key that was printed with this many.
  [[nodiscard]] std::size_t parts_kept(std::size_t printed) const;
  /// The result has no detail.
  [[nodiscard]] KeyBuilder apply(Key key) const;

  /// The shape of keys that this one has already been applied to.
  [[nodiscard]] KeyShape applied() const {
    return KeyShape({.labels = Description::Labels(tags_.begin(), tags_.end())});
  }

  bool operator==(const KeyShape&) const = default;

 private:
  std::vector<std::string> tags_;
  std::vector<std::size_t> passed_over_;  // by their positions as printed
  std::vector<std::string> names_;        // a script's, unless a rule describes the keys
  std::vector<std::size_t> merged_;       // its process IDs; rewrites count these
  std::vector<Rewrite> rewrites_;         // with each column given as a position
  std::size_t frames_;
  std::vector<bool> are_stacks_;  // by the script, for each part as printed
  bool is_map_;                   // of bpftrace
};

}  // namespace fifomux
