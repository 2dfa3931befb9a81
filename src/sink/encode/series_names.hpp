#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "os/log.hpp"
#include "sink/encode/line_format.hpp"
#include "sink/encode/text_cache.hpp"

namespace fifomux {

/// Renders each series once for one sink, and compares its names once with the others of its input.
///
/// Different series can get one name, and a receiver would keep only one of their points. Those of
/// one aggregation are marked as *twins*, whose points are then added up. Those of two aggregations
/// close at different times and measure different things, so the later one is renamed.
class SeriesNames {
 public:
  SeriesNames(const LineFormat& format, std::string sink_name)
      : format_(format), sink_name_(std::move(sink_name)) {}

  /// The reference lasts until drop_if_empty().
  TextCache& texts_of(const std::shared_ptr<const SeriesCatalog>& catalog);
  void drop_if_empty(TextCache& texts);

  /// Returns how many of the series it has dealt with.
  std::size_t introduce(TextCache& texts, std::span<const SeriesId> series);
  void forget(TextCache& texts, std::span<const SeriesId> series);
  /// Of a series that has been introduced. The views last until the next call.
  SeriesText text_of(const TextCache& texts, SeriesId id) {
    const SeriesText text = texts.reader().text_of(id);
    return text.name.empty() ? render_again(texts, id) : text;
  }

 private:
  /// Series with no tags cannot collide in any format if they have the same measure and the same
  /// number of segments. Most inputs have only such series, so their names are never compared.
  struct NameShape {
    const Quantity* quantities;
    std::size_t segments;

    bool operator==(const NameShape&) const = default;
  };
  struct Input {
    std::size_t catalogs = 0;
    std::optional<NameShape> only_shape;
    bool is_compared = false;
    /// The series that came before a second shape appeared, and are yet to be compared.
    TextCache* earlier_texts = nullptr;
    SeriesId earlier_end = 0;
  };
  /// The aggregation that has a name, and how many of its series use it.
  struct Owner {
    TextCache* texts;
    SeriesId first;
    std::uint32_t count;
  };
  using Owners = std::unordered_map<std::uint64_t, Owner>;

  Input& input_of(const TextCache& texts) { return inputs_[&texts.catalog()->input()]; }
  [[nodiscard]] bool is_wanted(const Quantity& quantity) const;
  bool describe(const TextCache& texts, SeriesId id);
  SeriesText render(const TextCache& texts, unsigned underscores);
  SeriesText render_again(const TextCache& texts, SeriesId id);
  bool needs_comparing(Input& input) const;
  void compare_earlier_series(Input& input);
  void add_compared(TextCache& texts, SeriesId id);
  const std::vector<std::uint64_t>& hash_names(const TextCache& texts, const SeriesText& text);
  void claim_names(TextCache& texts, SeriesId id, std::span<const std::uint64_t> names);
  void release_name(std::uint64_t name);
  Owners& owners_of(std::uint64_t name) { return owners_[name >> 56]; }

  const LineFormat& format_;
  std::string sink_name_;
  std::unordered_map<const SeriesCatalog*, TextCache> catalogs_;
  std::unordered_map<const SeriesCatalog::Input*, Input> inputs_;
  /// By the hash of the name. In many parts, so that none takes long to grow.
  std::array<Owners, 256> owners_;
  Tally renamed_;

  // Scratch space, for the series that was last described.
  SeriesName name_;
  struct {
    const TextCache* texts = nullptr;
    unsigned underscores = 0;
    std::string text;
  } head_;
  RenderedSeries rendered_;
  std::string padded_;
  std::vector<std::uint64_t> hashes_;
};

}  // namespace fifomux
