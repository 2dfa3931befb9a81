#pragma once

#include <optional>

#include "parse/held_line.hpp"
#include "parse/histogram_builder.hpp"
#include "parse/read_context.hpp"

namespace fifomux {

/// The key that a histogram belongs to. printa(@a, @b) draws several under one key, or values among
/// them.
struct HistogramOwner {
  /// Each of these begins an entry.
  static HistogramOwner keyless(ReadContext& context);
  static HistogramOwner of_stack(KeyBuilder key, bool owns_blank, ReadContext& context);
  static HistogramOwner of_title(const HeldLine& title, ReadContext& context);

  /// Writes a lone value under the histogram as the next of its key's values, if --columns has one.
  void add_value(const Line& line, ReadContext& context) const;
  [[nodiscard]] bool has_key() const { return key && !key->key().empty(); }
  void persist(auto& archive) { archive(key, position); }

  std::optional<KeyBuilder> key;  // none if it could not be read
  std::size_t position = 0;       // among the key's values and histograms
};

/// The buckets of one of DTrace's histograms.
class HistogramEntry {
 public:
  HistogramEntry() = default;
  HistogramEntry(HistogramOwner owner, Bytes max_line)
      : owner_(std::move(owner)), builder_(max_line) {}

  /// Returns false if the line is no bucket that could come next.
  bool read(const Line& line, ParseReport& report);
  /// The same for lines in dtrace::bucket_layout(). Returns how many it took.
  std::size_t read(const ScannedRows& buckets, std::uint64_t first_line, ParseReport& report);
  void write(ReadContext& context);

  HistogramOwner take_owner() { return std::move(owner_); }
  void persist(auto& archive) { archive(owner_, builder_); }

 private:
  HistogramOwner owner_;
  HistogramBuilder builder_;
};

}  // namespace fifomux
