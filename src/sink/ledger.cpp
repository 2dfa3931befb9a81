#include "sink/ledger.hpp"

#include "base/units.hpp"

namespace fifomux {
namespace {

struct DropText {
  std::string_view name;
  /// Whether such a drop makes the exit status a failure. It does not if an earlier run lost the
  /// points, if they have probably arrived, or if the input is at fault.
  bool fails_run;
  std::string_view why;
};

// In the order of Drop.
constexpr std::array<DropText, Tallies<Drop>::kSize> kDropTexts{{
    {"queue_full", true, "the queue is full; raise limits.queue, or use --spool"},
    {"spool_full", true, "the spool is full; raise limits.spool"},
    {"rejected", true, "the receiver refuses them"},
    {"closed", true, "the reader of the output has gone, or its disk is full"},
    {"given_up", true, "the sink took nothing for the time of --drain; raise that, or use --spool"},
    {"spool_damaged", false, "their records in the spool are torn or corrupt; check the disk"},
    {"in_doubt", false,
     "they are distributions that may have arrived, and a repeat would count twice"},
    {"unconfirmed", false,
     "the receiver had not acknowledged them when the connection broke, so they may not have "
     "arrived; ?resend=true would send them again"},
    {"repeat_refused", false,
     "they were posted again for want of an answer, and refused, most likely because they had "
     "arrived"},
    {"zone_backlog", false,
     "a zone makes them faster than the sink takes them; lower limits.zone_rate, or use --top"},
    {"memory", false, "there was no memory for them; raise limits.zone_memory or limits.memory"},
    {"twin", false,
     "two keys get the same name here, and this statistic cannot be added up; make the keys part "
     "of the path, not tags"},
    {"too_large", false,
     "a distribution's counts or values are beyond what Wavefront takes; use a shorter window, or "
     "a smaller scale"},
    {"too_long", false, "their labels together are too long; print shorter keys"},
    {"negative", false,
     "a histogram's bucket cannot fall; count what is taken away in a histogram of its own"},
    {"name_taken", false, "another metric has that name in this sink; rename one of them"},
    {"too_many_series", false, "the sink holds too many series; raise ?series=, or use --top"},
}};

}  // namespace

std::string points_text(std::uint64_t count) { return count_text(count, "point"); }

Reason reason_for(Drop drop) {
  const DropText& text = kDropTexts[static_cast<std::size_t>(drop)];
  return {text.name, text.why};
}

void Ledger::log_drops(Drop why) const {
  const auto index = static_cast<std::size_t>(why);
  log::warning("{}: {} dropped so far: {}{}", name_, points_text(dropped(why)),
               kDropTexts[index].why, examples_[index].empty() ? "" : ": " + examples_[index]);
}

void Ledger::drop(Drop why, std::uint64_t points) {
  dropped_ += points;
  failed_ |= points > 0 && kDropTexts[static_cast<std::size_t>(why)].fails_run;
  if (drops_[why].add(points, std::chrono::steady_clock::now())) {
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

void Ledger::left_to_kernel(std::uint64_t points) const {
  if (points == 0) return;
  log::warning(
      "{}: the receiver has yet to take {}, which the kernel goes on sending; unless it reads "
      "within some minutes, that is lost",
      name_, points_text(points));
}

void Ledger::log_totals() const {
  if (missed_repeats_.behind()) log_missed_repeats();
  drops_.for_each([this](Drop why, const Tally& tally) {
    if (tally.behind()) log_drops(why);
  });
}

}  // namespace fifomux
