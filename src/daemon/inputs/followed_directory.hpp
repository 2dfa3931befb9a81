#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "daemon/inputs/context.hpp"
#include "daemon/inputs/stream.hpp"
#include "input/discover/lister.hpp"
#include "input/follow/follower.hpp"
#include "input/read_scheduler.hpp"
#include "os/worker.hpp"
#include "state/positions.hpp"

namespace fifomux {

struct FollowRound;

/// Looks at the followed files of one directory, beside the loop, and gives their streams what is
/// new. A directory that hangs thus costs one thread, and nothing else.
class FollowedDirectory final : private ReadScheduler::Reader {
 public:
  /// What all directories have in common.
  struct Shared {
    Shared(InputContext& own_context, const std::string& spool, std::function<void()> on_change)
        : context(own_context),
          worker(own_context.loop, Worker::Order::kAny),
          positions(std::make_shared<PositionStore>(spool)),
          changed(std::move(on_change)) {}

    InputContext& context;
    Worker worker;
    std::shared_ptr<PositionStore> positions;
    std::function<void()> changed;  // called when the problems change, or a file falls quiet
  };

  FollowedDirectory(Shared& shared, std::shared_ptr<Zone> zone);
  ~FollowedDirectory() override;

  void set_listing(std::shared_ptr<const Listing> listing) { listing_ = std::move(listing); }
  /// `name` is as in the listing. See Follower for `resumes_line`.
  void add(const std::string& name, std::unique_ptr<Stream> stream, FollowPosition position,
           bool resumes_line);
  /// Sends its open windows. Returns how far it was read.
  FollowPosition remove(const std::string& name);
  /// Sends all open windows, and saves the rest for a successor.
  void close_streams();

  [[nodiscard]] Stream* stream(const std::string& name) const;
  /// Whether it has been silent for so long that a writer of a deleted file has likely gone.
  [[nodiscard]] bool is_quiet(const std::string& name) const;
  [[nodiscard]] bool empty() const { return files_.empty(); }
  [[nodiscard]] const std::set<std::string>& problems() const { return problems_; }

 private:
  struct File {
    std::unique_ptr<Stream> stream;
    std::shared_ptr<Follower> follower;  // not to be touched while a round runs
    FollowPosition position;             // up to which the stream has been fed
    Instant last_bytes;
    std::optional<Instant> saved;  // when its position was last saved
    bool quiet_is_reported = false;
  };

  void look();
  void answered();
  void take_turn(Instant until) override;
  void end_round();
  void set_problems(std::set<std::string> problems);
  void discard(std::shared_ptr<void> owner) const;

  Shared& shared_;
  Loop& loop_;
  std::shared_ptr<Zone> zone_;
  std::shared_ptr<const Listing> listing_;
  std::map<std::string, File> files_;
  std::shared_ptr<FollowRound> round_;        // the one that is running, if any
  std::shared_ptr<FollowedDirectory*> self_;  // for a report that may come too late
  bool is_answered_ = false;                  // that round, whose bytes now wait for their turn
  std::string last_served_;
  Instant last_bytes_;
  std::set<std::string> problems_;
  Timer timer_;
};

}  // namespace fifomux
