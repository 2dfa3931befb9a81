#include "sink/encode/series_names.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace fifomux {

TextCache& SeriesNames::texts_of(const std::shared_ptr<const SeriesCatalog>& catalog) {
  if (SeriesCatalog::Memo* memo = catalog->find_memo(this)) return static_cast<TextCache&>(*memo);
  TextCache& texts = catalogs_.try_emplace(catalog.get(), catalog).first->second;
  catalog->add_memo(texts, this);
  ++input_of(texts).catalogs;
  return texts;
}

void SeriesNames::drop_if_empty(TextCache& texts) {
  if (!texts.empty()) return;
  head_.texts = nullptr;
  const auto input = inputs_.find(&texts.catalog()->input());
  if (input->second.earlier_texts == &texts) {
    input->second.earlier_texts = nullptr;
    input->second.only_shape.reset();
  }
  if (--input->second.catalogs == 0) inputs_.erase(input);
  catalogs_.erase(texts.catalog().get());
}

bool SeriesNames::is_wanted(const Quantity& quantity) const {
  return format_.takes(quantity, quantity.statistic.kind == Statistic::Kind::kStack);
}

/// Makes a series the current one, in name_. Returns whether the format has any use for it.
bool SeriesNames::describe(const TextCache& texts, SeriesId id) {
  texts.catalog()->describe(id, name_);
  return std::ranges::any_of(name_.quantities,
                             [&](const Quantity& each) { return is_wanted(each); });
}

SeriesText SeriesNames::render(const TextCache& texts, unsigned underscores) {
  const SeriesCatalog& catalog = *texts.catalog();
  if (head_.texts != &texts || head_.underscores != underscores) {
    head_ = {&texts, underscores,
             format_.head(catalog.origin(), catalog.aggregation() + std::string(underscores, '_'))};
  }
  auto& [name, before_value, ending, longest_name] = rendered_;
  for (std::string* piece : {&name, &before_value, &ending}) piece->clear();
  longest_name = SIZE_MAX;
  format_.render(head_.text, catalog, name_, rendered_);

  padded_.assign(name).append(before_value).append(ending).append(SeriesText::kPadding, '\0');
  const std::string_view all = padded_;
  return {all.substr(0, name.size()), all.substr(name.size(), before_value.size()),
          all.substr(name.size() + before_value.size(), ending.size()), suffix_limit_of(rendered_)};
}

SeriesText SeriesNames::render_again(const TextCache& texts, SeriesId id) {
  describe(texts, id);
  return render(texts, texts.underscores(id));
}

/// One for each quantity of the current series. A false match is harmless, and too rare to happen.
const std::vector<std::uint64_t>& SeriesNames::hash_names(const TextCache& texts,
                                                          const SeriesText& text) {
  using Kind = Statistic::Kind;
  const void* scope = &texts;
  if (format_.names_aggregation()) scope = &texts.catalog()->input();
  const std::uint64_t rest =
      combine_hashes(hash(text.ending), reinterpret_cast<std::uintptr_t>(scope));
  hashes_.clear();
  for (const Quantity& quantity : name_.quantities) {
    // Wavefront merges distributions of one name itself.
    const Kind kind = quantity.statistic.kind;
    if (!is_wanted(quantity) || kind == Kind::kDistribution) continue;
    const std::string start = format_.shortened(
        text, kind == Kind::kBuckets ? quantity.suffix + Point::kBucketInfix : quantity.suffix);
    hashes_.push_back(combine_hashes(hash(start), rest));
  }
  return hashes_;
}

void SeriesNames::claim_names(TextCache& texts, SeriesId id, std::span<const std::uint64_t> names) {
  for (const std::uint64_t name : names) {
    Owner& owner = owners_of(name).try_emplace(name, Owner{&texts, id, 0}).first->second;
    if (++owner.count == 1 || owner.texts != &texts) continue;
    texts.mark_twin(id);
    if (texts.knows(owner.first)) texts.mark_twin(owner.first);
  }
}

void SeriesNames::add_compared(TextCache& texts, SeriesId id) {
  const auto is_of_another_aggregation = [&](std::uint64_t name) {
    const auto found = owners_of(name).find(name);
    return found != owners_of(name).end() && found->second.texts != &texts;
  };
  unsigned underscores = 0;
  while (std::ranges::any_of(hash_names(texts, render(texts, underscores)),
                             is_of_another_aggregation) &&
         underscores < TextCache::kMostUnderscores) {
    ++underscores;
  }
  if (underscores > 0 && renamed_.add(1, std::chrono::steady_clock::now())) {
    const SeriesCatalog& catalog = *texts.catalog();
    const std::string& aggregation = catalog.aggregation();
    log::warning(
        "{}: two aggregations have a series {}, so the later one is sent as {}; give every "
        "aggregation a name of its own, in the script or by rename",
        sink_name_, with_path(name_head(catalog.origin(), aggregation), name_),
        with_path(name_head(catalog.origin(), aggregation + std::string(underscores, '_')), name_));
  }
  texts.add(id, &rendered_, underscores);
  claim_names(texts, id, hashes_);
}

/// Whether the current series could share a name with another of its input.
bool SeriesNames::needs_comparing(Input& input) const {
  const NameShape shape{name_.quantities.data(), name_.segments};
  const bool is_stack = name_.segments == 0 && !name_.path.empty();
  if (!input.only_shape) input.only_shape = shape;
  return input.only_shape != shape || !name_.tags.empty() || is_stack;
}

void SeriesNames::compare_earlier_series(Input& input) {
  constexpr SeriesId kAtOnce = 64;
  TextCache& texts = *input.earlier_texts;
  for (SeriesId count = 0; count < kAtOnce && input.earlier_end > 0; ++count) {
    const SeriesId id = --input.earlier_end;
    if (!texts.knows(id) || !describe(texts, id)) continue;
    claim_names(texts, id, hash_names(texts, text_of(texts, id)));
  }
}

std::size_t SeriesNames::introduce(TextCache& texts, std::span<const SeriesId> series) {
  if (texts.knows_all(series)) return series.size();

  Input& input = input_of(texts);
  if (input.earlier_end > 0) {
    compare_earlier_series(input);
    return 0;
  }
  for (std::size_t index = 0; index < series.size(); ++index) {
    const SeriesId id = series[index];
    if (texts.knows(id)) continue;
    if (!describe(texts, id)) {
      texts.add(id, nullptr, 0);
    } else if (input.is_compared) {
      add_compared(texts, id);
    } else if (needs_comparing(input)) {
      input.is_compared = true;
      input.earlier_end = input.earlier_texts != nullptr ? input.earlier_texts->id_limit() : 0;
      return index;
    } else {
      render(texts, 0);
      texts.add(id, &rendered_, 0);
      input.earlier_texts = &texts;
    }
  }
  return series.size();
}

void SeriesNames::release_name(std::uint64_t name) {
  Owners& owners = owners_of(name);
  const auto owner = owners.find(name);
  // It is missing if there was no memory to claim it.
  if (owner == owners.end() || --owner->second.count > 0) return;
  owners.erase(owner);
  // Shrink the table, since its buckets are charged to the input that last made it grow.
  if (owners.bucket_count() > 8 * owners.size() + 64) owners.rehash(0);
}

void SeriesNames::forget(TextCache& texts, std::span<const SeriesId> series) {
  const bool is_compared = input_of(texts).is_compared;
  for (const SeriesId id : series) {
    if (!texts.knows(id)) continue;
    if (is_compared && describe(texts, id)) {
      for (const std::uint64_t name : hash_names(texts, text_of(texts, id))) {
        release_name(name);
      }
    }
    texts.remove(id);
  }
}

}  // namespace fifomux
