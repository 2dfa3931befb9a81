#include "state/taken_notes.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/archive.hpp"
#include "os/fd.hpp"

namespace fifomux {
namespace {

constexpr Archive::Format kTakenFormat{"fifomux-taken", 1};
constexpr std::string_view kTakenName = "taken-";

std::string identity_of(const Pipeline& pipeline, const std::string& receiver) {
  const Origin& origin = pipeline.origin();
  std::string text =
      fmt::format("{}\n{}\n{}\n{}", pipeline.path(), origin.source, origin.prefix, origin.path);
  for (const Tag& tag : origin.tags) text += fmt::format("\n{}={}", tag.name, tag.value);
  return text + '\n' + receiver;
}

}  // namespace

TakenNotes::TakenNotes(NotesDirectory directory, Timestamp now) : directory_(std::move(directory)) {
  read(now);
}

void TakenNotes::read(Timestamp now) {
  for (const std::string& name : directory_.names_beginning(kTakenName)) {
    const auto note = directory_.read(name);
    if (!note) continue;
    std::map<std::string, TakenSeconds> left;
    try {
      Archive archive(kTakenFormat, note->bytes);
      archive(left);
      archive.finish();
    } catch (const ArchiveError& error) {
      left.clear();
      log::warning("{}/{} {}, and is removed; a first point may overwrite the last daemon's last",
                   directory_.path(), name, error.what());
    }
    std::erase_if(left, [=](const auto& entry) { return entry.second.last() < now; });
    if (left.empty()) directory_.remove(name);
    for (const auto& [input, taken] : left) {
      if (TakenSeconds& known = taken_[input]; taken.last() > known.last()) known = taken;
    }
  }
}

void TakenNotes::tell(Pipeline& opened) const {
  if (taken_.empty()) return;
  const TakenSeconds* latest = nullptr;
  for (const std::string& receiver : opened.settings().receivers) {
    const auto found = taken_.find(identity_of(opened, receiver));
    if (found != taken_.end() && (latest == nullptr || found->second.last() > latest->last())) {
      latest = &found->second;
    }
  }
  if (latest != nullptr) opened.keep_clear_of(*latest);
}

void TakenNotes::note(const Pipeline& closed, Timestamp now) {
  const auto taken = closed.taken_seconds();
  if (!taken || taken->last() < now) return;
  for (const std::string& receiver : closed.settings().receivers) {
    taken_[identity_of(closed, receiver)] = *taken;
  }
  has_own_ = true;
}

void TakenNotes::forget_past(Timestamp now) {
  std::erase_if(taken_, [=](const auto& entry) { return entry.second.last() < now; });
}

void TakenNotes::save(Timestamp now) {
  forget_past(now);
  if (!has_own_ || taken_.empty()) return;
  Archive archive(kTakenFormat);
  archive(taken_);
  // In a container, every daemon may have the same process ID.
  const std::string name =
      fmt::format("{}{}-{}", kTakenName, now.time_since_epoch().count(), ::getpid());
  if (!directory_.write(name, archive.take())) {
    log::debug("{}: cannot note the last timestamps: {}", directory_.path(), error_text());
  }
}

}  // namespace fifomux
