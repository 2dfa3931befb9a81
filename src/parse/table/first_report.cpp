#include "parse/table/first_report.hpp"

namespace fifomux::table {

bool FirstReport::covers(const Plan& plan, std::string_view table, Key key, std::string_view time) {
  // Forgetting costs each key one report.
  constexpr std::size_t kMostKeys = 100'000;
  const Tool& tool = *plan.known.tool;
  bool is_first = false;
  if (tool.is_since_boot_if_instant) {
    is_first = begin_with_clock(plan.headings) && time == plan.headings[0].text;
  } else if (is_past_ || (!command_.empty() && command_ == tool.command)) {
    return false;
  } else if (plan.is_of_processes) {
    is_first = !has_header_repeated_;
  } else {
    if (keys_.size() == kMostKeys) keys_.clear();
    const std::uint64_t of_table =
        table.empty() ? plan.header.hash : combine_hashes(plan.header.hash, stable_hash(table));
    is_first =
        keys_.insert(combine_hashes(of_table, stable_hash(key.without_detail().bytes()))).second;
  }
  (is_first ? has_covered_ : has_later_rows_) = true;
  return is_first;
}

void FirstReport::expect_again() {
  keys_.clear();
  is_past_ = false;
}

}  // namespace fifomux::table
