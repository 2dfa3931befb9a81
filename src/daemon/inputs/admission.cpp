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

Verdict drain(Refusal refusal, std::string_view reason) {
  return {Action::kDrain, refusal, std::string(reason)};
}

Verdict check_objection(const Candidate& candidate) {
  return candidate.objection.empty() ? Verdict{} : drain(Refusal::kObjection, candidate.objection);
}

Verdict send_or_drain(const Candidate& candidate, const Usage& usage, const Limits& limits) {
  if (!candidate.zone.empty() && counts_in(candidate.zone, usage).sent >= limits.sent_per_zone) {
    return drain(Refusal::kZoneFull,
                 "its zone has too many FIFOs; remove some, or raise limits.zone_fifos");
  }
  const auto holder = usage.path_by_claim_key.find(candidate.claim_key);
  if (candidate.objection.empty() && holder != usage.path_by_claim_key.end()) {
    return drain(Refusal::kDuplicate,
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

std::string claim_key_of(const Origin& origin, std::string_view zone) {
  // Names are compared as Graphite spells them, since it tells the fewest apart.
  std::string key;
  append_segment(key, origin.source);
  key += ' ' + legal_path(origin.prefix.empty() ? origin.path : origin.prefix + '.' + origin.path);
  if (!zone.empty() && origin.source != zone) append_segment(key += ' ', zone);
  return key;
}

std::string objection_to(const Origin& origin, const std::string& fault) {
  const auto is_reserved = [](std::string_view path) {
    return path == "fifomux" || path.starts_with("fifomux.");
  };
  if (is_reserved(origin.path) || is_reserved(origin.prefix)) {
    return "names under fifomux. are the daemon's own; rename it";
  }
  return fault;
}

std::size_t descriptor_budget(std::size_t process_limit, bool reopening_clears_hangup) {
  const std::size_t usable = process_limit - std::min<std::size_t>(process_limit / 2, 64);
  return reopening_clears_hangup ? usable : usable / 2;
}

Verdict decide(const Candidate& candidate, const Usage& usage, const Limits& limits) {
  if (candidate.state == State::kSent) return {};
  if (candidate.state == State::kRemoved) return check_objection(candidate);

  Verdict verdict = send_or_drain(candidate, usage, limits);
  // An open FIFO is never closed, because that would kill its tracer.
  if (candidate.state == State::kNew || candidate.state == State::kUnreadable) {
    verdict.obstacle = obstacle_to_opening(candidate, verdict.action, usage, limits);
    if (verdict.obstacle != Obstacle::kNone) verdict.action = Action::kLeaveClosed;
  }
  return verdict;
}

void Usage::add(const Candidate& candidate, const Verdict& verdict) {
  // A removed FIFO gives up its claim, so that a new one can replace it. One that is left closed
  // keeps its claim, so that the same FIFO is sent whether or not it opens at the first try.
  if (verdict.refusal == Refusal::kNone && candidate.state != State::kRemoved) {
    path_by_claim_key.emplace(candidate.claim_key, candidate.path);
  }
  if (verdict.action == Action::kLeaveClosed) return;
  if (candidate.state == State::kNew) ++descriptors;
  if (candidate.zone.empty()) return;
  // Removed FIFOs count too, or a zone could pass its limit by removing FIFOs that it keeps open.
  Counts& counts = by_zone[std::string(candidate.zone)];
  ++(verdict.action == Action::kSend ? counts.sent : counts.drained);
}

std::string refusal_warning(const Verdict& verdict, std::string_view path,
                            std::string_view directory) {
  return fmt::format("{}: not sent: {}", verdict.refusal == Refusal::kZoneFull ? directory : path,
                     verdict.reason);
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
