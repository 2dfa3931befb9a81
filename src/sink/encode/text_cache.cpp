#include "sink/encode/text_cache.hpp"

#include <algorithm>
#include <cstring>

#include "base/cpu.hpp"

namespace fifomux {

bool TextCache::knows_all(std::span<const SeriesId> ids) const {
  // With no gaps among its ids, it need not look each one up.
  if (count_ < places_.size()) {
    return std::ranges::all_of(ids, [&](SeriesId id) { return knows(id); });
  }
  return run_hot([ids, limit = id_limit()](auto /*cpu*/) {
    SeriesId largest = 0;
    for (const SeriesId id : ids) largest = std::max(largest, id);
    return largest < limit;
  });
}

void TextCache::add(SeriesId id, const RenderedSeries* text, unsigned underscores) {
  Header header{};
  header.underscores = underscores & kMostUnderscores;
  const std::size_t size =
      text == nullptr ? 0 : text->name.size() + text->before_value.size() + text->ending.size();
  Quota& quota = catalog_->input().quota;
  const bool is_kept = text != nullptr && size <= UINT16_MAX && records_.size() < kNone / 2 &&
                       quota.allows({.text = size}) && quota.memory().pressure() < Pressure::kHigh;
  // First what can fail.
  if (id >= places_.size()) places_.resize(id + 1, kNone);
  records_.room(sizeof header + (is_kept ? size : 0) + SeriesText::kPadding);
  if (is_kept) {
    header.name_size = static_cast<std::uint16_t>(text->name.size());
    header.before_value_size = static_cast<std::uint16_t>(text->before_value.size());
    header.ending_size = static_cast<std::uint16_t>(text->ending.size());
    header.suffix_limit = suffix_limit_of(*text);
    quota.charge({.text = size});
    text_bytes_ += size;
  }

  places_[id] = static_cast<std::uint32_t>(records_.size());
  ++count_;
  records_.append({reinterpret_cast<const char*>(&header), sizeof header});
  if (!is_kept) return;
  records_.append(text->name);
  records_.append(text->before_value);
  records_.append(text->ending);
}

void TextCache::mark_twin(SeriesId id) {
  Header header = header_of(id);
  twins_ += header.has_twin ? 0 : 1;
  header.has_twin = true;
  header.suffix_limit = 0;
  std::memcpy(records_.data() + places_[id], &header, sizeof header);
}

void TextCache::remove(SeriesId id) {
  const std::size_t size = header_of(id).text_size();
  catalog_->input().quota.refund({.text = size});
  text_bytes_ -= size;
  twins_ -= has_twin(id) ? 1 : 0;
  places_[id] = kNone;
  --count_;
  constexpr std::size_t kWorthCompacting = 1024;
  if (records_.size() > 2 * (text_bytes_ + count_ * sizeof(Header)) + kWorthCompacting) compact();
}

void TextCache::compact() {
  Buffer kept;
  kept.room(text_bytes_ + count_ * sizeof(Header) + SeriesText::kPadding);
  for (SeriesId id = 0; id < places_.size(); ++id) {
    if (!knows(id)) continue;
    const std::string_view record =
        records_.view().substr(places_[id], sizeof(Header) + header_of(id).text_size());
    places_[id] = static_cast<std::uint32_t>(kept.size());
    kept.append(record);
  }
  records_ = std::move(kept);
  while (!places_.empty() && places_.back() == kNone) places_.pop_back();
  places_.shrink_to_fit();
}

}  // namespace fifomux
