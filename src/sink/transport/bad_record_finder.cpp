#include "sink/transport/bad_record_finder.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kMostSuspects = 10'000;

std::size_t bisector_index(Batcher::Lane lane) { return lane == Batcher::Lane::kSuspect ? 1 : 0; }

}  // namespace

void BadRecordFinder::set_suspects_apart() {
  if (suspects_.empty()) return;
  batcher_.set_apart([this](auto record) { return suspects_.contains(identify_(record).series); });
}

std::size_t BadRecordFinder::most_records() const {
  return bisectors_[bisector_index(batcher_.next_lane())].most_records();
}

void BadRecordFinder::taken(const Batcher::Batch& batch) {
  bisectors_[bisector_index(batch.lane)].taken();
  if (batch.lane != Batcher::Lane::kSuspect) return;
  batcher_.for_each_posted([this](auto record) { suspects_.erase(identify_(record).series); });
}

bool BadRecordFinder::refused(const Batcher::Batch& batch, bool is_repeat) {
  RecordIdentity newest;
  batcher_.for_each_posted([&](std::string_view record) {
    if (const auto each = identify_(record); each.time >= newest.time) newest = each;
  });
  Bisector& bisector = bisectors_[bisector_index(batch.lane)];
  if (!bisector.refused({batch.first, batch.records, newest.time})) return false;
  if (batch.records == 1 && !is_repeat) {
    if (suspects_.size() == kMostSuspects) suspects_.clear();
    if (suspects_.insert(newest.series).second) set_suspects_apart();
  }
  return true;
}

}  // namespace fifomux
