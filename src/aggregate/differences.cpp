#include "aggregate/differences.hpp"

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

bool Differences::new_keys_start_at_zero() const {
  const bool follows_whole_block = block_ > (context_.first_block_whole ? 1 : 2);
  // Where one key has left, as under trunc(), the one in its place has a past.
  return follows_whole_block && !context_.keys_lost && keys_carried_over_ == keys_in_last_block_;
}

}  // namespace fifomux
