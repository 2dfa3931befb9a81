#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/archive.hpp"

namespace fifomux {

/// What one of a row's values, or a histogram, measures. The only one usually has no name.
struct ValueName {
  enum class Kind : std::uint8_t {
    kAmount,
    kCount,
    kTotal,
    kEvents,  // 1 for each event, so only its sum and its rate mean anything
    kMean,    // is worked out again from the kTotal and the kCount of its row
    // Levels do not add up over time. They differ in what becomes of two rows of one block.
    kLevel,    // their sum, as of the rates of two processes
    kAverage,  // their mean, weighted by the kCount of the row if it has one
    kMinimum,
    kMaximum,
    kSample,  // of one event
    kMaxValue = kSample,
  };

  /// What a script says of whether it is a running total.
  enum class Total : std::uint8_t {
    kUnknown,
    kYes,
    kGrowth,  // it was one, and its differences have been taken
    kMaxValue = kGrowth,
  };

  [[nodiscard]] bool is_level() const { return kind >= Kind::kLevel && kind <= Kind::kMaximum; }

  bool operator==(const ValueName&) const = default;
  void persist(auto& archive) {
    archive(text, kind, is_sent);
    if (!archive.is_of_release_2()) archive(total, unit, help);
  }

  std::string text;
  Kind kind = Kind::kAmount;
  bool is_sent = true;  // or else it only serves to work out another
  Total total = Total::kUnknown;
  // For receivers, unless a rule gives them.
  std::string unit;
  std::string help;
};

using ValueNames = boost::container::small_vector<ValueName, 1>;

/// What the entries of one aggregation mean. A header, --columns, a mark and a rule each give one,
/// and leave empty what they do not know.
struct Description {
  /// One of the tables that an input prints with no name. Each is an aggregation of its own.
  struct Table {
    bool operator==(const Table&) const = default;
    void persist(auto& archive) { archive(id, own_name); }

    std::uint64_t id = 0;
    /// The name that it takes if one of its series collides with that of another table.
    std::string own_name;
  };
  /// For each part of a key: its tag, "" for a segment of the path, or nothing to leave it out.
  using Labels = std::vector<std::optional<std::string>>;

  /// Takes what `stronger` knows. Its values count only if they are as many as ours.
  void override_with(const Description& stronger);

  [[nodiscard]] std::optional<std::uint64_t> table_id() const {
    return table ? std::optional(table->id) : std::nullopt;
  }

  bool operator==(const Description&) const = default;
  void persist(Archive& archive);

  std::string name;
  std::optional<Table> table;  // none if the tracer printed the name
  std::optional<Labels> labels;
  ValueNames values;
  /// What a script calls each part of a key, or "". It counts where `labels` has none.
  std::optional<std::vector<std::string>> key_names;
};

}  // namespace fifomux
