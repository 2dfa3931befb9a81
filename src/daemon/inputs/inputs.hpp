#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/inputs/fifo_inputs.hpp"
#include "daemon/inputs/file_inputs.hpp"
#include "daemon/inputs/followed_inputs.hpp"
#include "daemon/inputs/input_paths.hpp"
#include "daemon/inputs/stream.hpp"
#include "input/discover/scanner.hpp"
#include "os/log.hpp"
#include "os/loop.hpp"
#include "state/holder.hpp"

namespace fifomux {

/// All the inputs. Runs discovery, and has the FIFOs reconciled whenever something has changed.
class Inputs {
 public:
  /// Opens the files, which may need privileges that FIFOs do not get. Throws SettingError.
  Inputs(Loop& loop, Sinks& sinks, Holder& holder, const InputPaths& paths);

  /// Opens the FIFOs that are there, and starts to look for more.
  void start();
  /// The part of a reload that can fail. It changes nothing, and throws std::runtime_error.
  [[nodiscard]] std::unique_ptr<Discovery> discovery_for(const InputPaths& paths);
  /// `paths` must last until the next call.
  void configure(const InputPaths& paths, std::unique_ptr<Discovery> discovery);

  /// Called after each turn of the loop.
  void after_turn();
  /// Called before the inputs' health is read.
  void look_for_writers() { fifos_.look_for_writers(); }
  /// Called last before each turn.
  void keep_pace_with_sinks() { files_.keep_pace_with_sinks(); }
  /// Closes and destroys the streams. Returns how many have left an open window to a successor.
  std::size_t close(const std::function<void()>& before_destroying);

  [[nodiscard]] bool all_ended() const;
  /// After close(): some file could not be read to its end, or was not sent.
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] std::size_t fifo_count() const { return fifos_.size(); }
  [[nodiscard]] std::vector<NamedStream> streams() const;
  /// A warning for each rule that matches nothing now.
  [[nodiscard]] std::vector<std::string> unused_rules() const;
  /// Some FIFO or followed file outside the zones cannot be read, or the holder is missing.
  [[nodiscard]] bool is_failing() const { return host_input_unread_ || holder_.is_missing(); }
  /// What keeps some FIFO from being read now.
  [[nodiscard]] const std::set<std::string>& problems() const { return problems_; }

 private:
  std::unique_ptr<Discovery> discover(std::shared_ptr<Scanner> scanner);
  void reconcile();
  void set_problems(std::set<std::string> problems);
  void retry();
  void expire_series();

  Loop& loop_;
  Holder& holder_;
  std::size_t descriptor_limit_;

  Listings listings_;
  bool listings_are_stale_ = false;  // from before a reload
  std::unique_ptr<Discovery> discovery_;
  InputContext context_;
  FifoInputs fifos_;
  FileInputs files_;
  FollowedInputs followed_;
  std::set<std::string> problems_;
  std::size_t new_this_minute_ = 0;  // problems
  Instant minute_ends_;
  Tally unlogged_problems_;
  bool host_input_unread_ = false;
  bool failed_ = false;
  Timer retry_timer_;
  Timer expiry_timer_;
  Watch holder_watch_;
};

}  // namespace fifomux
