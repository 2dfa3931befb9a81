#include "state/taken_notes.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/archive.hpp"
#include "os/fd.hpp"

namespace fifomux {
namespace {

constexpr Archive::Format kTakenFormat{"fifomux-taken", 2};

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

TakenNotes::TakenNotes(Store store, Timestamp now) : store_(std::move(store)) { read(now); }

void TakenNotes::suspect_predecessor(Moment now) {
  // The steady clock counts from the boot, which took all notes with it.
  const WallTime boot = now.wall - std::chrono::floor<Duration>(now.steady.time_since_epoch());
  unknown_stop_ = std::max(unknown_stop_.value_or(boot), boot);
  const std::string probe = fmt::format("probe-{}", ::getpid());
  if (!store_.write(Note::Kind::kTaken, probe, bytes_of({}))) unknown_stop_ = now.wall;
  store_.remove(Note::Kind::kTaken, probe);
}

void TakenNotes::read(Timestamp now) {
  for (const std::string& key : store_.keys(Note::Kind::kTaken)) {
    const auto note = store_.read(Note::Kind::kTaken, key);
    if (!note) continue;
    if (note->bytes.empty()) {
      unknown_stop_ = std::max(unknown_stop_.value_or(note->written), note->written);
      if (now - note->written > std::chrono::days(1)) store_.remove(Note::Kind::kTaken, key);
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
                   store_.path_of(Note::Kind::kTaken, key), error.what());
    }
    std::erase_if(left, [=](const auto& entry) { return entry.second.latest() < now; });
    if (left.empty()) store_.remove(Note::Kind::kTaken, key);
    for (const auto& [input, taken] : left) {
      if (TakenSeconds& known = taken_[input]; taken.latest() > known.latest()) known = taken;
    }
  }
}

void TakenNotes::tell(Pipeline& opened) const {
  const TakenSeconds* latest = nullptr;
  for (const std::string& receiver : opened.settings().receivers) {
    const auto found = taken_.find(identity_of(opened, receiver));
    if (found != taken_.end() && (latest == nullptr || found->second.latest() > latest->latest())) {
      latest = &found->second;
    }
  }
  if (latest != nullptr) return opened.keep_clear_of(*latest);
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
  if (!store_.write(Note::Kind::kTaken, key, bytes_of(taken_))) {
    log::warning("{}: cannot note the last timestamps: {}; a restart may overwrite a point",
                 store_.path(), error_text());
    // Even a full disk may take an empty note, whose own time says when we stopped.
    store_.write(Note::Kind::kTaken, key, "");
  }
}

}  // namespace fifomux
