#include "daemon/inputs/followed_directory.hpp"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "daemon/inputs/input_paths.hpp"
#include "input/diagnose.hpp"
#include "os/log.hpp"

namespace fifomux {

/// One look at each followed file of a directory. It owns all that it touches, as it may hang.
struct FollowRound {
  struct File {
    std::string name;  // as in the listing
    std::shared_ptr<Follower> follower;
    bool is_saved = false;

    // What came of it.
    Follower::Look look;
    std::optional<FollowPosition> position;  // if that has changed
    int save_error = 0;
  };

  /// Blocks.
  void run();

  std::shared_ptr<const Listing> listing;
  std::shared_ptr<PositionStore> positions;
  std::size_t most_entries = 0;
  Bytes budget = 0;
  std::vector<File> files;  // in the order in which they may use the budget
  Bytes cost = 0;
  std::string last_served;
  std::chrono::microseconds rest{};  // see DirectoryView
};

void FollowRound::run() {
  using Trust = DirectoryView::Trust;
  const Fd parent = listing->directory ? Fd() : open_to_search(listing->path);
  const Trust trust = listing->root.empty()   ? Trust::kNamed
                      : listing->zone.empty() ? Trust::kWatched
                                              : Trust::kZone;
  DirectoryView directory(listing->directory ? listing->directory->get() : parent.get(), trust,
                          trust == Trust::kZone ? most_entries : SIZE_MAX - 1);
  for (const File& file : files) file.follower->declare_open_files(directory);

  for (File& file : files) {
    file.look.has_more = cost >= budget || directory.is_over_budget();
    if (file.look.has_more) continue;
    file.look = file.follower->look(directory, budget - cost, std::chrono::steady_clock::now());
    cost += file.look.cost;
    last_served = file.name;
    if (file.is_saved && file.look.cost == 0 && file.look.events.empty()) continue;
    // Before the bytes are used, so that a crash can lose rows, but not repeat them.
    file.position = file.follower->position();
    file.save_error = positions->save(listing->path_of(file.name), *file.position);
  }
  rest = directory.rest();
}

namespace {

using namespace std::chrono_literals;

constexpr auto kLookEvery = 100ms;
constexpr auto kIdleLookEvery = 400ms;
constexpr auto kQuietAfter = 1min;

/// Removes from `look` what the stream has taken. Returns whether that is all.
bool deliver(Follower::Look& look, Stream& stream, Moment now, Instant until) {
  using Kind = Follower::Event::Kind;
  if (look.cost > 0 || !look.has_more) stream.set_held_up(false);
  stream.pipeline().recall(std::exchange(look.earlier, {}), now);
  auto event = look.events.begin();
  for (; event != look.events.end() && std::chrono::steady_clock::now() < until; ++event) {
    if (event->kind == Kind::kTruncated) stream.pipeline().count_truncation();
    if (event->kind != Kind::kBytes) {
      stream.pipeline().lose_bytes(event->kind == Kind::kMidLine);
    } else if (const std::size_t left = stream.receive(event->bytes, until); left > 0) {
      event->bytes.erase(0, event->bytes.size() - left);
      break;
    }
  }
  look.events.erase(look.events.begin(), event);
  if (look.has_more || !look.events.empty()) stream.set_held_up(true);
  return look.events.empty();
}

}  // namespace

FollowedDirectory::FollowedDirectory(Shared& shared, std::shared_ptr<Zone> zone)
    : shared_(shared),
      loop_(shared.context.loop),
      zone_(std::move(zone)),
      self_(std::make_shared<FollowedDirectory*>(this)),
      timer_(loop_, [this] { look(); }) {}

FollowedDirectory::~FollowedDirectory() {
  for (auto& [name, file] : files_) discard(std::move(file.follower));
  discard(std::move(round_));
}

/// Destroys `owner` in a worker, since even close() can hang on a dead share.
void FollowedDirectory::discard(std::shared_ptr<void> owner) const {
  shared_.worker.run([last = std::move(owner)] { return Worker::Report(); });
}

void FollowedDirectory::add(const std::string& name, std::unique_ptr<Stream> stream,
                            FollowPosition position, bool resumes_line) {
  auto follower = std::make_shared<Follower>(file_name_of(name), position, resumes_line);
  last_bytes_ = loop_.now();
  files_.emplace(name,
                 File{std::move(stream), std::move(follower), std::move(position), last_bytes_});
  if (!round_) timer_.set(last_bytes_);
}

FollowPosition FollowedDirectory::remove(const std::string& name) {
  take_turn(Instant::max());  // so that its position is true
  File file = std::move(files_.extract(name).mapped());
  file.stream->close();
  discard(std::move(file.follower));
  return std::move(file.position);
}

void FollowedDirectory::look() {
  // If the timer fires during a round, the round has hung.
  if (round_) return set_problems({not_answering(listing_->path)});
  const Bytes budget = zone_ ? zone_->reserve(kReadSize, loop_.now()) : kReadSize;
  round_ = std::make_shared<FollowRound>(FollowRound{
      listing_, shared_.positions, shared_.context.config().daemon.zone_entries, budget});
  for (const auto& [name, file] : files_) {
    round_->files.push_back({name, file.follower, file.saved && loop_.now() - *file.saved < 24h});
  }
  // So that no file can keep all the budget for itself.
  auto& files = round_->files;
  std::rotate(files.begin(),
              std::ranges::upper_bound(files, last_served_, {}, &FollowRound::File::name),
              files.end());
  timer_.set_after(kHungAfter);
  shared_.worker.run([round = round_, self = std::weak_ptr(self_)]() -> Worker::Report {
    round->run();
    return [self] {
      if (const auto directory = self.lock()) (*directory)->answered();
    };
  });
}

void FollowedDirectory::answered() {
  timer_.stop();
  is_answered_ = true;
  if (!zone_) return take_turn(Instant::max());
  Bytes size = 0;
  for (const FollowRound::File& each : round_->files) {
    for (const Follower::Event& event : each.look.events) size += event.bytes.size();
  }
  // The streams charge the zone's rate for the bytes, so only the round's other costs stay charged.
  zone_->give_back(round_->budget - std::min(round_->budget, round_->cost - size));
  if (round_->cost == 0 || !shared_.context.scheduler().must_wait(*this, listing_->zone)) {
    take_turn(shared_.context.scheduler().end_of_turn());
  }
}

void FollowedDirectory::take_turn(Instant until) {
  if (!is_answered_) return;
  for (FollowRound::File& each : round_->files) {
    const auto found = files_.find(each.name);
    if (found != files_.end() && found->second.follower == each.follower &&
        !deliver(each.look, *found->second.stream, loop_.moment(), until)) {
      return shared_.context.scheduler().interrupt(*this, listing_->zone);
    }
  }
  end_round();
}

void FollowedDirectory::end_round() {
  const Instant now = loop_.now();
  const std::shared_ptr<FollowRound> round = std::move(round_);
  is_answered_ = false;
  std::set<std::string> problems;
  bool has_more = false;
  for (FollowRound::File& each : round->files) {
    const auto found = files_.find(each.name);
    if (found == files_.end() || found->second.follower != each.follower) {
      discard(std::move(each.follower));
      continue;
    }
    File& file = found->second;
    has_more |= each.look.has_more;
    const std::string& path = file.stream->pipeline().path();
    if (each.look.error != 0) problems.insert(cannot_open(path, each.look.error));
    if (each.save_error != 0) problems.insert(cannot_save_position(path, each.save_error));
    if (each.position) {
      file.position = std::move(*each.position);
      file.saved = each.save_error == 0 ? std::optional(now) : std::nullopt;
    }
    if (each.look.cost > 0) last_bytes_ = file.last_bytes = now;
    const bool was_quiet = std::exchange(file.quiet_is_reported, is_quiet(each.name));
    if (file.quiet_is_reported && !was_quiet) shared_.changed();
  }
  set_problems(std::move(problems));
  last_served_ = round->last_served;
  Duration wait = now - last_bytes_ < kQuietAfter ? kLookEvery : kIdleLookEvery;
  // A smaller budget means that the zone has used up its rate.
  if (has_more) wait = round->budget < kReadSize ? 10ms : 0ms;
  timer_.set_after(std::max<std::chrono::microseconds>(wait, round->rest));
}

void FollowedDirectory::set_problems(std::set<std::string> problems) {
  if (std::exchange(problems_, std::move(problems)) != problems_) shared_.changed();
}

void FollowedDirectory::close_streams() {
  take_turn(Instant::max());
  for (auto& [name, file] : files_) {
    const std::string& path = file.stream->pipeline().path();
    if (shared_.positions->is_kept()) {
      const int error = shared_.positions->save_last(
          path, {file.position, file.stream->flush_and_leave(loop_.moment())});
      if (error != 0) log::warning("{}", cannot_save_position(path, error));
    } else if (file.stream->pipeline().is_inside_entry()) {
      file.stream->pipeline().leave_at_bookmark();
    }
    file.stream->close();
  }
}

Stream* FollowedDirectory::stream(const std::string& name) const {
  const auto file = files_.find(name);
  return file != files_.end() ? file->second.stream.get() : nullptr;
}

bool FollowedDirectory::is_quiet(const std::string& name) const {
  const auto file = files_.find(name);
  return file == files_.end() || loop_.now() - file->second.last_bytes >= kQuietAfter;
}

}  // namespace fifomux
