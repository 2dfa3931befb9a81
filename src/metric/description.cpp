#include "metric/description.hpp"

namespace fifomux {

void Description::override_with(const Description& stronger) {
  if (stronger.labels) labels = stronger.labels;
  if (stronger.values.size() != values.size()) return;
  for (std::size_t index = 0; index < values.size(); ++index) {
    ValueName& own = values[index];
    const ValueName& given = stronger.values[index];
    // Those of bpftrace's stats() have meanings of their own.
    if (own.kind != ValueName::Kind::kAmount && !own.is_level()) continue;
    if (!given.text.empty()) own.text = given.text;
    if (given.kind != ValueName::Kind::kAmount) own.kind = given.kind;
    if (given.total == ValueName::Total::kYes && own.total == ValueName::Total::kUnknown) {
      own.kind = given.kind;
      own.total = given.total;
    }
  }
}

void Description::persist(Archive& archive) {
  if (archive.is_of_release_2()) return Release2::load(archive, *this);
  archive(name, table, labels, values, key_names);
}

}  // namespace fifomux
