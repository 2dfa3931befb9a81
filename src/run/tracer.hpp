#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/child.hpp"
#include "os/loop.hpp"
#include "run/marker.hpp"

namespace fifomux::run {

/// One run of the command: reads all that it prints, and makes sure that it and its children end.
class Tracer {
 public:
  /// Starts it. Throws std::system_error.
  Tracer(Loop& loop, Child& child, Marker& marker, const std::vector<std::string>& command,
         bool merges_errors);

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

 private:
  struct Output {
    Fd pipe;
    Watch watch;
  };

  bool read(Output& output);
  void take_output(std::string_view bytes);
  void take_errors(std::string_view bytes);
  void on_deadline();
  void finish();

  Loop& loop_;
  Child& child_;
  Marker& marker_;
  bool merges_errors_;
  Output output_;
  Output errors_;
  Timer deadline_;
  Timer stall_;
  std::string tail_;        // of its output
  std::string error_line_;  // which is unfinished
  mark::End::Cause cause_ = mark::End::Cause::kItself;
  bool is_killed_ = false;
  std::optional<Child::Exit> exit_;
  std::optional<mark::End> end_;
};

}  // namespace fifomux::run
