#include "parse/table/first_report.hpp"

namespace fifomux::table {

namespace {

bool ends_at_header(const Plan& plan) {
  return plan.is_of_processes || plan.known.table->since_boot == ToolTable::SinceBoot::kUntilHeader;
}

}  // namespace

void FirstReport::header_repeats(const Plan& plan, std::string_view time) {
  header_time_ = time;
  has_header_repeated_ |= keys_.contains(plan.header.hash);
}

bool FirstReport::covers(const Plan& plan, std::string_view table, Key key, std::string_view time) {
  // Forgetting costs each key one report.
  constexpr std::size_t kMostKeys = 100'000;
  const Tool& tool = *plan.known.tool;
  const std::uint64_t id = plan.header.hash;
  bool is_first = false;
  if (tool.since_boot_when == Tool::Sign::kInstant) {
    is_first = begin_with_clock(plan.headings) &&
               (time == header_time_ || (keys_.insert(id).second && time == plan.headings[0].text));
    // It holds for all the rows under that header, and for none a day later.
    header_time_ = is_first ? time : "";
  } else if (is_past_ || (!command_.empty() && command_ == tool.command) ||
             (tool.since_boot_when == Tool::Sign::kAnnounced && !is_announced_)) {
    has_later_rows_ = true;
    return false;
  } else if (!has_header_repeated_ || !ends_at_header(plan)) {
    if (keys_.size() == kMostKeys) keys_.clear();
    const std::uint64_t of_table = table.empty() ? id : combine_hashes(id, stable_hash(table));
    is_first =
        plan.is_of_processes ||
        keys_.insert(combine_hashes(of_table, stable_hash(key.without_detail().bytes()))).second;
    if (is_first) keys_.insert(id);
  }
  (is_first ? has_covered_ : has_later_rows_) = true;
  return is_first;
}

void FirstReport::expect_again() {
  keys_.clear();
  is_past_ = has_header_repeated_ = false;
  is_announced_ = true;
}

}  // namespace fifomux::table
