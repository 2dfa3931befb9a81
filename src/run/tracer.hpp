#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/child.hpp"
#include "os/loop.hpp"
#include "run/marker.hpp"
#include "run/plan.hpp"

namespace fifomux::run {

/// One run of the command: reads all that it prints, and makes sure that it and its children end.
class Tracer {
 public:
  /// Starts it, writing to `output`. Throws std::system_error.
  Tracer(Loop& loop, Child& child, Marker& marker, const Settings& settings, const Plan& plan,
         Pipe output);

  /// Sends the signal, and kills it if that does not end it in time.
  void ask_to_end(int signal, mark::End::Cause cause);
  [[nodiscard]] bool is_ending() const { return deadline_.active(); }
  /// Call it after SIGCHLD.
  void check();

  /// Set once all its output has been read and its processes are gone.
  [[nodiscard]] const std::optional<mark::End>& end() const { return end_; }
  /// Its last few lines. None unless its standard error is merged into them.
  [[nodiscard]] std::vector<std::string> last_lines() const;
  [[nodiscard]] bool has_printed() const { return !tail_.empty(); }
  /// If it has ended before its script began, perhaps because of our additions: what it said. Its
  /// errors have then not been passed on.
  [[nodiscard]] const std::optional<std::string>& refusal() const { return refusal_; }
  /// Whether DTrace has said that an aggregation had no room for a key.
  [[nodiscard]] bool has_dropped_keys() const { return has_dropped_keys_; }

 private:
  struct Output {
    Fd pipe;
    Watch watch;
  };

  bool read(Output& output);
  void take_output(std::string_view bytes);
  void take_errors(std::string_view bytes);
  [[nodiscard]] bool is_starting() const;
  [[nodiscard]] bool may_be_our_fault(const Child::Exit& exit) const;
  void release_errors();
  void on_deadline();
  void finish();

  Loop& loop_;
  Child& child_;
  Marker& marker_;
  const Settings& settings_;
  const Plan& plan_;
  Output output_;
  Output errors_;
  Timer deadline_;
  Timer stall_;
  Timer start_up_;
  std::string tail_;                      // of its output
  std::string error_line_;                // which is unfinished
  std::vector<std::string> held_errors_;  // while it is starting
  std::optional<std::string> refusal_;
  bool has_dropped_keys_ = false;
  mark::End::Cause cause_ = mark::End::Cause::kItself;
  bool is_killed_ = false;
  std::optional<Child::Exit> exit_;
  std::optional<mark::End> end_;
};

}  // namespace fifomux::run
