#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/hash.hpp"
#include "metric/point.hpp"
#include "sink/encode/line_format.hpp"
#include "sink/records.hpp"

namespace fifomux {

/// The series of one catalog as one sink has rendered them, packed into one buffer. Their text is
/// charged to the input's quota. If the quota is full, only a header is kept, and the series is
/// rendered again for each use.
class TextCache : public SeriesCatalog::Memo {
 public:
  explicit TextCache(std::shared_ptr<const SeriesCatalog> catalog) : catalog_(std::move(catalog)) {}
  TextCache(const TextCache&) = delete;
  TextCache& operator=(const TextCache&) = delete;
  ~TextCache() { catalog_->input().quota.refund({.text = text_bytes_}); }

  /// Underscores may be added to the aggregation's name, to keep a series apart from another's.
  static constexpr unsigned kMostUnderscores = 63;

  [[nodiscard]] bool knows(SeriesId id) const {
    return id < places_.size() && places_[id] != kNone;
  }
  [[nodiscard]] bool knows_all(std::span<const SeriesId> ids) const;
  /// `text` is none for a series that the format has no use for.
  void add(SeriesId id, const RenderedSeries* text, unsigned underscores);
  void remove(SeriesId id);
  void mark_twin(SeriesId id);

  // For a series that it knows.

  /// A reader is valid until the next add() or remove().
  struct Reader {
    /// A text that was not kept is empty. Its suffix_limit is 0, and so is that of a twin.
    [[nodiscard]] SeriesText text_of(SeriesId id) const {
      const char* record = records + places[id];
      const auto size_at = [&](std::size_t offset) { return load<std::uint16_t>(record + offset); };
      const std::string_view name(record + sizeof(Header), size_at(offsetof(Header, name_size)));
      const std::string_view before_value(name.data() + name.size(),
                                          size_at(offsetof(Header, before_value_size)));
      return {name,
              before_value,
              {before_value.data() + before_value.size(), size_at(offsetof(Header, ending_size))},
              load<std::uint8_t>(record + offsetof(Header, suffix_limit))};
    }

    const char* records;
    const std::uint32_t* places;
  };
  [[nodiscard]] Reader reader() const { return {records_.view().data(), places_.data()}; }
  [[nodiscard]] bool has_twin(SeriesId id) const { return header_of(id).has_twin; }
  [[nodiscard]] unsigned underscores(SeriesId id) const { return header_of(id).underscores; }

  [[nodiscard]] const std::shared_ptr<const SeriesCatalog>& catalog() const { return catalog_; }
  [[nodiscard]] bool has_twins() const { return twins_ > 0; }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  /// All ids that it knows are below this.
  [[nodiscard]] SeriesId id_limit() const { return static_cast<SeriesId>(places_.size()); }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  /// The three texts follow it.
  struct Header {
    [[nodiscard]] std::size_t text_size() const {
      return std::size_t{name_size} + before_value_size + ending_size;
    }

    std::uint16_t name_size;  // 0 if the texts are not kept
    std::uint16_t before_value_size;
    std::uint16_t ending_size;
    std::uint8_t suffix_limit;
    bool has_twin : 1;
    std::uint8_t underscores : 7;
  };

  [[nodiscard]] Header header_of(SeriesId id) const {
    return load<Header>(records_.view().data() + places_[id]);
  }
  void compact();

  std::shared_ptr<const SeriesCatalog> catalog_;
  std::vector<std::uint32_t> places_;  // in records_, by id
  Buffer records_;
  std::size_t count_ = 0;
  std::size_t twins_ = 0;
  Bytes text_bytes_ = 0;
};

/// The first size of suffix that has to go through LineFormat::shortened().
inline std::uint8_t suffix_limit_of(const RenderedSeries& text) {
  if (text.name.size() > text.longest_name) return 0;
  return static_cast<std::uint8_t>(
      std::min<std::size_t>(text.longest_name - text.name.size(), UINT8_MAX - 1) + 1);
}

}  // namespace fifomux
