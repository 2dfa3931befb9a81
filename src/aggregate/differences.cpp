#include "aggregate/differences.hpp"

#include <array>

namespace fifomux {
namespace {

/// Gives back the baselines of ids that the table no longer has.
template <typename Baselines>
void trim(Baselines& baselines, SeriesId id_limit) {
  if (baselines.size() <= std::size_t{id_limit} * 2) return;
  baselines.resize(id_limit);
  baselines.shrink_to_fit();
}

}  // namespace

void Differences::begin_block() {
  if (keys_carried_over_ < keys_in_last_block_) context_.keys_lost = true;
  keys_in_last_block_ = std::exchange(keys_in_block_, 0);
  keys_carried_over_ = 0;
  ++block_;
  trim(numbers_, catalog_.table.id_limit());
  trim(histograms_, catalog_.table.id_limit());
}

void Differences::add(SeriesId key, const Histogram& histogram) {
  Histogram& total = total_of(histograms_, key);
  if (total.buckets().size() > context_.settings.max_buckets) {
    return context_.receiver.warn(Warning::kOverBuckets, 1);
  }
  total.add(histogram);
}

void Differences::take(const CountNumbers& count_numbers, const CountHistogram& count_histogram) {
  if (pending_.empty()) return;
  const bool new_keys_count = new_keys_start_at_zero();
  constexpr std::size_t kBatch = 128;
  std::array<Place, kBatch> places;
  std::array<std::int64_t, kBatch> growths;
  std::size_t count = 0;
  const auto pass_on = [&] {
    if (count == 0) return;
    count_numbers(std::span(places).first(count),
                  std::span<const std::int64_t>(growths).first(count));
    count = 0;
  };
  for (const SeriesId key : pending_) {
    const Place place{key, catalog_.table[key].target};
    if (catalog_.measure_of(key).is_histogram()) {
      pass_on();
      Baseline<Histogram>& baseline = histograms_[key];
      if (has_base(baseline, new_keys_count)) {
        const auto growth = baseline.current.growth_since(baseline.previous);
        growth ? count_histogram(place, *growth) : context_.receiver.warn(Warning::kFall, 1);
      }
      baseline.move_on();
      continue;
    }
    Baseline<Number>& baseline = numbers_[key];
    if (has_base(baseline, new_keys_count)) {
      Number growth = baseline.current;
      if ((growth -= baseline.previous) < Number()) {
        context_.receiver.warn(Warning::kFall, 1);
      } else if (growth.fits_int64()) {
        places[count] = place;
        growths[count] = growth.int64();
        if (++count == kBatch) pass_on();
      } else {
        pass_on();
        count_numbers({&place, 1}, std::span<const Number>(&growth, 1));
      }
    }
    baseline.move_on();
  }
  pass_on();
  pending_.clear();
}

bool Differences::new_keys_start_at_zero() const {
  const bool follows_whole_block = block_ > (context_.first_block_whole ? 1 : 2);
  // If a key has gone, as under trunc(), a new one may have been counting unseen until now.
  return follows_whole_block && !context_.keys_lost && keys_carried_over_ == keys_in_last_block_;
}

}  // namespace fifomux
