#include "state/taken_notes.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/archive.hpp"
#include "os/fd.hpp"

namespace fifomux {
namespace {

constexpr Archive::Format kTakenFormat{"fifomux-taken", 2};
constexpr Archive::Format kStepFormat{"fifomux-step", 1};

std::string identity_of(const Pipeline& pipeline, const std::string& receiver) {
  const Origin& origin = pipeline.origin();
  std::string text =
      fmt::format("{}\n{}\n{}\n{}", pipeline.path(), origin.source, origin.prefix, origin.path);
  for (const Tag& tag : origin.tags) text += fmt::format("\n{}={}", tag.name, tag.value);
  return text + '\n' + receiver;
}

std::string bytes_of(std::map<std::string, TakenSeconds> taken) {
  Archive archive(kTakenFormat);
  archive(taken);
  return archive.take();
}

}  // namespace

TakenNotes::TakenNotes(const Store& store, Timestamp now) : stores_{store, store.lasting()} {
  read(now);
}

void TakenNotes::suspect_predecessor(WallTime now) {
  const std::string probe = fmt::format("probe-{}", ::getpid());
  const auto can_write = [&](const Store& store) {
    if (!store.write(Note::Kind::kTaken, probe, bytes_of({}))) return false;
    store.remove(Note::Kind::kTaken, probe);
    return true;
  };
  if (std::ranges::none_of(stores_, can_write)) unknown_stop_ = now;
}

void TakenNotes::read(Timestamp now) {
  for (const Store& store : stores_) read(store, now);
}

void TakenNotes::read(const Store& store, Timestamp now) {
  for (const std::string& key : store.keys(Note::Kind::kTaken)) {
    const auto note = store.read(Note::Kind::kTaken, key);
    if (!note) continue;
    if (note->bytes.empty()) {
      unknown_stop_ = std::max(unknown_stop_.value_or(note->written), note->written);
      if (now - note->written > std::chrono::days(1)) store.remove(Note::Kind::kTaken, key);
      continue;
    }
    std::map<std::string, TakenSeconds> left;
    try {
      Archive archive(kTakenFormat, note->bytes);
      archive(left);
      archive.finish();
    } catch (const ArchiveError& error) {
      left.clear();
      log::warning("{} {}, and is removed; a first point may overwrite the last daemon's last",
                   store.path_of(Note::Kind::kTaken, key), error.what());
    }
    std::erase_if(left, [=](const auto& entry) { return entry.second.latest() < now; });
    if (left.empty()) store.remove(Note::Kind::kTaken, key);
    for (const auto& [input, taken] : left) taken_[input].add(taken);
  }
}

void TakenNotes::tell(Pipeline& opened) const {
  std::optional<TakenSeconds> all;
  for (const std::string& receiver : opened.settings().receivers) {
    const auto found = taken_.find(identity_of(opened, receiver));
    if (found != taken_.end()) (all ? *all : all.emplace()).add(found->second);
  }
  if (all) return opened.keep_clear_of(*all);
  if (unknown_stop_) opened.follow_without_state(*unknown_stop_, false, true);
}

void TakenNotes::note(const Pipeline& closed, Timestamp now) {
  const auto taken = closed.taken_seconds();
  if (!taken || taken->latest() < now) return;
  for (const std::string& receiver : closed.settings().receivers) {
    taken_[identity_of(closed, receiver)] = *taken;
  }
  has_own_ = true;
}

void TakenNotes::forget_past(Timestamp now) {
  std::erase_if(taken_, [=](const auto& entry) { return entry.second.latest() < now; });
}

void TakenNotes::save(Timestamp now) {
  forget_past(now);
  if (!has_own_ || taken_.empty()) return;
  // In a container, every daemon may have the same process ID.
  const std::string key = fmt::format("{}-{}", now.time_since_epoch().count(), ::getpid());
  for (const Store& store : stores_) {
    if (store.write(Note::Kind::kTaken, key, bytes_of(taken_))) continue;
    const bool is_lasting = &store == &stores_.back();
    log::warning(
        "{}: cannot note the last timestamps: {}; a {} may overwrite a point; set {}_DIRECTORY",
        store.path(), error_text(), is_lasting ? "reboot" : "restart",
        is_lasting ? "STATE" : "RUNTIME");
    // Even a full disk may take an empty note, whose own time says when we stopped.
    store.write(Note::Kind::kTaken, key, "");
  }
}

void leave_ride(const Store& store, std::optional<WallClock::Ride> ride) {
  if (!ride) return void(store.remove(Note::Kind::kStep, ""));
  Archive archive(kStepFormat);
  archive(*ride);
  store.write(Note::Kind::kStep, "", archive.take());
}

std::optional<WallClock::Ride> ride_left_in(const Store& store) {
  const auto note = store.read(Note::Kind::kStep, "");
  try {
    return note ? std::optional(Archive(kStepFormat, note->bytes).pass(WallClock::Ride()))
                : std::nullopt;
  } catch (const ArchiveError&) {
    return std::nullopt;  // it would have been good for a minute at most
  }
}

}  // namespace fifomux
