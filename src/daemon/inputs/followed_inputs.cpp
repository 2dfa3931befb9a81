#include "daemon/inputs/followed_inputs.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "config/resolve.hpp"
#include "input/diagnose.hpp"
#include "os/log.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// A share's clock may be behind ours.
constexpr auto kClockSlack = 1min;

std::int64_t file_time(WallTime time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

}  // namespace

FollowedInputs::FollowedInputs(InputContext& context, std::function<void()> changed)
    : context_(context),
      spool_(context.config().daemon.spool_directory),
      changed_(std::move(changed)) {}

void FollowedInputs::reconfigure() {
  for (auto& [key, directory] : directories_) {
    for (auto& [name, known] : directory.files) known.is_resolved = false;
  }
}

void FollowedInputs::start_following() {
  const auto now = context_.loop.this_millisecond();
  if (!shared_) {
    shared_.emplace(context_, spool_, changed_);
    // By the last that was saved, so that a long time with no daemon costs no position.
    shared_->positions->store().remove_old(Note::Kind::kPosition, std::nullopt);
  }
  const Store& store = shared_->positions->store();
  for (const InputEntry& entry : context_.config().inputs) {
    const std::string key = follow_settings_text(context_.config(), entry);
    if (beginnings_.contains(key)) continue;
    const auto earlier = store.read(Note::Kind::kFollowed, Note::key_of(key));
    beginnings_.emplace(key, Beginning{earlier ? earlier->written : now, !earlier});
    if (!earlier) store.write(Note::Kind::kFollowed, Note::key_of(key), "");
  }
}

void FollowedInputs::reconcile(const Listings& listings, InputPass& pass) {
  if (context_.paths().scan().lists_files) start_following();
  for (auto& [key, directory] : directories_) directory.is_listed = false;
  for (const auto& listing : listings) {
    const std::pair key(listing->root, listing->path);
    if (listing->files.empty() && !directories_.contains(key)) continue;
    directories_[key].listing = listing;
    directories_[key].is_listed = true;
  }
  for (auto& [key, directory] : directories_) reconcile(directory, pass);
  std::erase_if(directories_, [](const auto& entry) {
    return entry.second.files.empty() && entry.second.departed.empty();
  });
  context_.forget_unused_zones();
}

void FollowedInputs::reconcile(Directory& directory, InputPass& pass) {
  const Listing& listing = *directory.listing;
  std::map<std::string_view, const Listing::File*> listed;
  for (const Listing::File& file : listing.files) {
    if (!directory.is_listed) break;
    listed.emplace(file.name, &file);
    directory.files[file.name].entry = listing.entry_of(file.name);
  }
  if (directory.followed) directory.followed->set_listing(directory.listing);

  // Files that are already followed come first, so that no newcomer can take their place.
  std::vector<std::string> names;
  for (const auto& [name, known] : directory.files) names.push_back(name);
  std::stable_partition(names.begin(), names.end(),
                        [&](const std::string& name) { return directory.stream(name) != nullptr; });
  std::set<std::string> problems;
  for (const std::string& name : names) {
    const Listing::File* file = listed.contains(name) ? listed[name] : nullptr;
    if (admit(directory, name, file, pass.round, problems)) continue;
    stop_following(directory, name, file == nullptr);
    directory.files[name].was_not_followed = true;
    if (file == nullptr) directory.files.erase(name);
  }
  if (directory.followed && directory.followed->empty()) directory.followed.reset();
  if (directory.followed) {
    problems.insert(directory.followed->problems().begin(), directory.followed->problems().end());
    pass.host_input_unread |= listing.zone.empty() && !directory.followed->problems().empty();
  }
  std::copy_n(problems.begin(), std::min(problems.size(), kMostProblems),
              std::inserter(pass.problems, pass.problems.end()));
}

/// Returns whether the file is followed. `listed` is null once the file has lost its name.
bool FollowedInputs::admit(Directory& directory, const std::string& name,
                           const Listing::File* listed, admission::Round& round,
                           std::set<std::string>& problems) {
  const Listing& listing = *directory.listing;
  Known& known = directory.files[name];
  Stream* stream = directory.stream(name);
  const InputEntry* entry = context_.paths().entry(known.entry);
  const bool has_gone =
      listed == nullptr && (stream == nullptr || directory.followed->is_quiet(name));
  if (entry == nullptr || has_gone) return false;
  if (!std::exchange(known.is_resolved, true)) {
    ResolvedInput settings = context_.paths().resolve(*entry, name, listing.zone);
    known.claim = admission::claim_of(settings.origin, listing.zone, settings.fault);
    known.follows = settings.follow;
    if (stream != nullptr && known.follows) stream->configure(std::move(settings));
  }
  const std::string path = listing.path_of(name);
  if (!known.follows) {
    problems.insert(not_a_fifo(path, S_IFREG));
    return false;
  }

  const admission::Verdict verdict =
      round.admit({admission::State::kFollowed, path, listing.zone, known.claim});
  if (verdict.action != admission::Action::kSend) {
    if (listed == nullptr) return false;
    problems.insert(!verdict.warning.empty() ? verdict.warning : cannot_open(path, EMFILE));
    return false;
  }
  if (stream == nullptr) follow(directory, *listed, *entry);
  return true;
}

void FollowedInputs::stop_following(Directory& directory, const std::string& name, bool has_gone) {
  if (!shared_ || !directory.followed || directory.stream(name) == nullptr) return;
  FollowPosition position = directory.followed->remove(name);
  std::string forgotten = name;
  if (has_gone) {
    directory.departed.emplace_back(name, std::move(position));
    if (directory.departed.size() <= context_.config().daemon.zone_fifos) return;
    forgotten = std::move(directory.departed.front().first);
    directory.departed.pop_front();
  }
  shared_->worker.run(
      [positions = shared_->positions, path = directory.listing->path_of(forgotten)] {
        positions->remove(path);
        return Worker::Report();
      });
}

FollowPosition FollowedInputs::first_position(const Directory& directory, const Listing::File& file,
                                              const InputEntry& entry) const {
  if (directory.files.at(file.name).was_not_followed) return FollowPosition::at_end();
  const Beginning& beginning = beginnings_.at(follow_settings_text(context_.config(), entry));
  const bool is_first = directory.listing->is_first;
  // A file that is older than the following is not new, even if we have only just found it.
  const WallTime looked = is_first ? beginning.time : context_.loop.this_millisecond();
  if ((is_first && beginning.is_ours) ||
      file.stamp.modified < file_time(beginning.time - kClockSlack)) {
    return FollowPosition::at_end(file.stamp);
  }
  // It may have been rotated before it was found.
  return {.since =
              file_time(std::max(looked - 2s, beginning.time - (beginning.is_ours ? 0s : 2s)))};
}

void FollowedInputs::follow(Directory& directory, const Listing::File& file,
                            const InputEntry& entry) {
  if (!shared_) return;
  const Listing& listing = *directory.listing;
  const std::string path = listing.path_of(file.name);
  auto stream = context_.make_stream(InputKind::kFollowed, path, listing.zone,
                                     context_.paths().resolve(entry, file.name, listing.zone));

  // A position is stale once the file has been there without being followed.
  const bool may_resume = !directory.files.at(file.name).was_not_followed;
  auto saved = may_resume ? shared_->positions->load(path) : std::nullopt;
  const auto departed =
      std::ranges::find_if(directory.departed, [&](auto& each) { return each.first == file.name; });
  if (departed != directory.departed.end()) {
    if (may_resume) saved = {std::move(departed->second)};
    directory.departed.erase(departed);
  }
  if (!saved) saved = {first_position(directory, file, entry)};
  const auto& cursor = saved->position.cursor;
  const bool has_backlog = cursor && cursor->offset != file.stamp.size;
  const bool has_state = !saved->state.empty() && stream->take_over(saved->state, has_backlog);
  if (!has_state) stream->resume_put_off(false);
  if (cursor && cursor->offset > 0 && !has_state) stream->pipeline().joined_midway();

  if (!directory.followed) directory.followed.emplace(*shared_, context_.zone(listing.zone));
  directory.followed->set_listing(directory.listing);
  directory.followed->add(file.name, std::move(stream), std::move(saved->position), has_state);
  log::debug("{}: following", path);
}

void FollowedInputs::close_streams() {
  if (!shared_) return;
  shared_->positions->close();
  for (auto& [key, directory] : directories_) {
    if (directory.followed) directory.followed->close_streams();
  }
  for (const InputEntry& entry : context_.config().inputs) {
    const std::string key = Note::key_of(follow_settings_text(context_.config(), entry));
    shared_->positions->store().write(Note::Kind::kFollowed, key, "");
  }
}

void FollowedInputs::append_streams(std::vector<NamedStream>& streams) const {
  for (const auto& [key, directory] : directories_) {
    for (const auto& [name, known] : directory.files) {
      if (Stream* stream = directory.stream(name)) {
        streams.push_back(NamedStream::of(*stream, directory.listing->zone));
      }
    }
  }
}

}  // namespace fifomux
