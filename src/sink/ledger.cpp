#include "sink/ledger.hpp"

namespace fifomux {
namespace {

struct DropText {
  std::string_view name;
  std::string_view why;
};

// In the order of Drop.
constexpr std::array<DropText, kDropReasons> kDropTexts{{
    {"queue_full", "the queue is full; raise limits.queue, or use --spool"},
    {"spool_full", "the spool is full; raise limits.spool"},
    {"rejected", "the receiver refuses them; see its log"},
    {"closed", "the reader of the output has gone, or its disk is full"},
    {"memory",
     "there was no memory for them; raise limits.zone_memory or limits.memory, or if those have "
     "room, the limits of the process"},
    {"given_up", "the sink took nothing for the time of --drain; raise that, or use --spool"},
    {"spool_damaged", "their records in the spool are torn or corrupt; check the disk"},
    {"in_doubt", "they are distributions that may have arrived, and a repeat would count twice"},
    {"unconfirmed",
     "their connection ended before the receiver had acknowledged them, so they may not have "
     "arrived; ?resend=true repeats such points"},
    {"twin",
     "two keys get the same name here, and this statistic cannot be added up; make the keys part "
     "of the path, not tags"},
    {"too_large",
     "a distribution's counts or values are beyond what Wavefront takes; use a shorter window, or "
     "a "
     "smaller scale"},
    {"negative",
     "a counter or a bucket cannot fall; use --stat last for values that can be negative"},
    {"name_taken", "another metric has that name in Prometheus; rename one of them"},
    {"too_many_series", "the sink holds too many series; raise ?series=, or use --top"},
}};

}  // namespace

std::string points_text(std::uint64_t count) {
  return fmt::format("{} {}", count, count == 1 ? "point" : "points");
}

std::vector<std::pair<std::string_view, std::uint64_t>> Ledger::drops() const {
  std::vector<std::pair<std::string_view, std::uint64_t>> counts;
  for (std::size_t why = 0; why < kDropReasons; ++why) {
    if (drops_[why].total() > 0) counts.emplace_back(kDropTexts[why].name, drops_[why].total());
  }
  return counts;
}

std::uint64_t Ledger::dropped(Drop why) const {
  return drops_[static_cast<std::size_t>(why)].total();
}

void Ledger::log_drops(Drop why) const {
  const auto index = static_cast<std::size_t>(why);
  log::warning("{}: {} dropped so far: {}{}", name_, points_text(dropped(why)),
               kDropTexts[index].why, examples_[index].empty() ? "" : ": " + examples_[index]);
}

void Ledger::drop(Drop why, std::uint64_t points) {
  dropped_ += points;
  failed_ |= points > 0 && why <= Drop::kGivenUp;
  if (drops_[static_cast<std::size_t>(why)].add(points, std::chrono::steady_clock::now())) {
    log_drops(why);
  }
}

void Ledger::refuse(Drop why, std::uint64_t points, std::string example) {
  set_example(why, std::move(example));
  produce(points);
  drop(why, points);
}

void Ledger::log_missed_repeats() const {
  log::warning(
      "{}: resend could not repeat {} from before a break; any that the receiver had not read by "
      "then are lost; use --spool",
      name_, points_text(missed_repeats_.total()));
}

void Ledger::miss_repeats(std::uint64_t points) {
  if (missed_repeats_.add(points, std::chrono::steady_clock::now())) log_missed_repeats();
}

void Ledger::log_totals() const {
  if (missed_repeats_.behind()) log_missed_repeats();
  for (std::size_t why = 0; why < kDropReasons; ++why) {
    if (drops_[why].behind()) log_drops(static_cast<Drop>(why));
  }
}

}  // namespace fifomux
