#include "daemon/inputs/admission.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "metric/name.hpp"

namespace fifomux::admission {
namespace {

Usage::Counts counts_in(std::string_view zone, const Usage& usage) {
  const auto found = usage.by_zone.find(zone);
  return found == usage.by_zone.end() ? Usage::Counts{} : found->second;
}

Verdict drain(std::string_view subject, Refusal refusal, const std::string& reason) {
  return {Action::kDrain, refusal, reason, Obstacle::kNone,
          fmt::format("{}: not sent: {}", subject, reason)};
}

Verdict check_objection(const Candidate& candidate) {
  const std::string& objection = candidate.claim.objection;
  return objection.empty() ? Verdict{} : drain(candidate.path, Refusal::kObjection, objection);
}

Verdict send_or_drain(const Candidate& candidate, const Usage& usage, const Limits& limits) {
  if (!candidate.zone.empty() && counts_in(candidate.zone, usage).sent >= limits.sent_per_zone) {
    return drain(candidate.path.substr(0, candidate.path.rfind('/')), Refusal::kZoneFull,
                 "its zone has too many FIFOs; remove some, or raise limits.zone_fifos");
  }
  const auto holder = usage.path_by_claim_key.find(candidate.claim.key);
  if (candidate.claim.objection.empty() && holder != usage.path_by_claim_key.end()) {
    return drain(candidate.path, Refusal::kDuplicate,
                 fmt::format("{} has the same source and metric path; rename one of the two",
                             holder->second));
  }
  return check_objection(candidate);
}

Obstacle obstacle_to_opening(const Candidate& candidate, Action action, const Usage& usage,
                             const Limits& limits) {
  if (candidate.state == State::kUnreadable) return Obstacle::kUnreadable;
  const bool is_drained = action == Action::kDrain;
  if (is_drained && !candidate.zone.empty() &&
      counts_in(candidate.zone, usage).drained >= limits.drained_per_zone) {
    return Obstacle::kTooManyDrained;
  }
  // FIFOs that are only drained must leave descriptors for those that are sent.
  const std::size_t budget = is_drained ? limits.descriptors / 2 : limits.descriptors;
  return usage.descriptors < budget ? Obstacle::kNone : Obstacle::kNoDescriptors;
}

bool is_closed(State state) {
  return state == State::kNew || state == State::kUnreadable || state == State::kFollowed;
}

Verdict decide(const Candidate& candidate, const Usage& usage, const Limits& limits) {
  if (candidate.state == State::kSent) return {};
  if (candidate.state == State::kRemoved) return check_objection(candidate);

  Verdict verdict = send_or_drain(candidate, usage, limits);
  // An open FIFO is never closed, because that would kill its tracer.
  if (is_closed(candidate.state)) {
    verdict.obstacle = obstacle_to_opening(candidate, verdict.action, usage, limits);
    if (verdict.obstacle != Obstacle::kNone) verdict.action = Action::kLeaveClosed;
  }
  return verdict;
}

void take(const Candidate& candidate, const Verdict& verdict, Usage& usage) {
  // A removed FIFO gives up its claim, so that a new one can replace it. One that is left closed
  // keeps its claim, so that the same FIFO is sent whether or not it opens at the first try.
  if (verdict.refusal == Refusal::kNone && candidate.state != State::kRemoved) {
    usage.path_by_claim_key.emplace(candidate.claim.key, candidate.path);
  }
  if (verdict.action == Action::kLeaveClosed) return;
  if (is_closed(candidate.state)) ++usage.descriptors;
  if (candidate.zone.empty()) return;
  // Removed FIFOs count too, or a zone could pass its limit by removing FIFOs that it keeps open.
  Usage::Counts& counts = usage.by_zone[std::string(candidate.zone)];
  ++(verdict.action == Action::kSend ? counts.sent : counts.drained);
}

}  // namespace

std::vector<Choice> choose_names(std::span<const Name> names, std::span<const OpenFifo> open) {
  struct Entry {
    const OpenFifo* open = nullptr;
    std::optional<std::size_t> name;
    State state = State::kNew;
  };
  std::map<FileId, Entry> entries;
  for (const OpenFifo& fifo : open) {
    entries.emplace_hint(entries.end(), fifo.id, Entry{&fifo, std::nullopt, State::kRemoved});
  }
  std::vector<const Entry*> in_order_found;
  for (std::size_t index = 0; index < names.size(); ++index) {
    Entry& entry = entries[names[index].id];
    if (!entry.name) {
      in_order_found.push_back(&entry);
      entry.name = index;
      if (entry.open != nullptr) entry.state = State::kRenamed;
    }
    if (entry.open == nullptr || entry.open->path != names[index].path) continue;
    if (names[*entry.name].path != names[index].path) entry.name = index;
    if (entry.open->state != State::kRemoved) entry.state = entry.open->state;
  }

  std::vector<Choice> choices;
  choices.reserve(entries.size());
  for (const State state : {State::kRemoved, State::kSent}) {
    for (const auto& [id, entry] : entries) {
      if (entry.state == state) choices.push_back({id, state, entry.name});
    }
  }
  for (const Entry* entry : in_order_found) {
    if (entry->state == State::kSent) continue;
    choices.push_back({names[*entry->name].id, entry->state, entry->name});
  }
  return choices;
}

Claim claim_of(const Origin& origin, std::string_view zone, const std::string& fault) {
  // Names are compared as Graphite spells them, since it tells the fewest apart.
  std::string key;
  append_segment(key, origin.source);
  key += ' ' + legal_path(origin.prefix.empty() ? origin.path : origin.prefix + '.' + origin.path);
  if (!zone.empty() && origin.source != zone) append_segment(key += ' ', zone);
  const auto is_reserved = [](std::string_view path) {
    return path == "fifomux" || path.starts_with("fifomux.");
  };
  if (is_reserved(origin.path) || is_reserved(origin.prefix)) {
    return {key, "names under fifomux. are the daemon's own; rename it"};
  }
  return {key, fault};
}

std::size_t descriptor_budget(std::size_t process_limit, bool reopening_clears_hangup) {
  const std::size_t usable = process_limit - std::min<std::size_t>(process_limit / 2, 64);
  return reopening_clears_hangup ? usable : usable / 2;
}

Verdict Round::admit(Candidate candidate, const std::function<bool()>& open) {
  Verdict verdict = decide(candidate, usage, limits);
  if (candidate.state == State::kNew && verdict.action != Action::kLeaveClosed && open && !open()) {
    candidate.state = State::kUnreadable;
    verdict = decide(candidate, usage, limits);
  }
  if (candidate.state == State::kFollowed && verdict.action != Action::kSend) {
    verdict.action = Action::kLeaveClosed;
  } else {
    take(candidate, verdict, usage);
  }
  return verdict;
}

std::vector<Replacement> find_replacements(std::span<const OpenFifo> open) {
  std::map<std::string_view, FileId> removed;
  for (const OpenFifo& fifo : open) {
    if (fifo.state == State::kRemoved && !fifo.claim_key.empty()) {
      removed.emplace(fifo.claim_key, fifo.id);
    }
  }
  std::vector<Replacement> replacements;
  for (const OpenFifo& fifo : open) {
    const auto old = fifo.state == State::kSent ? removed.find(fifo.claim_key) : removed.end();
    if (old != removed.end()) replacements.push_back({old->second, fifo.id});
  }
  return replacements;
}

}  // namespace fifomux::admission
