#pragma once

#include <boost/intrusive/list.hpp>
#include <chrono>
#include <map>
#include <string>

#include "input/read_ahead.hpp"
#include "os/loop.hpp"

namespace fifomux {

/// Keeps the zones' inputs from making a turn of the loop long, and so from holding up the host's.
/// Once a turn has used its time, they wait, even amid what they have read. They go on in later
/// turns, by round robin over the zones.
class ReadScheduler {
 public:
  /// It leaves the scheduler when it is destroyed.
  class Reader : public boost::intrusive::list_base_hook<
                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
   public:
    virtual ~Reader() = default;
    virtual void take_turn(Instant until) = 0;
  };

  explicit ReadScheduler(Loop& loop)
      : loop_(loop), read_ahead_(loop), timer_(loop, [this] { serve(); }) {}

  /// Returns false if it need not wait, and has until end_of_turn().
  bool must_wait(Reader& reader, const std::string& zone);
  [[nodiscard]] Instant end_of_turn() const;
  /// For one that has bytes in hand. It comes before the rest of its zone, so that only one has.
  void interrupt(Reader& reader, const std::string& zone);

  [[nodiscard]] ReadAhead& read_ahead() { return read_ahead_; }

 private:
  void serve();

  Loop& loop_;
  ReadAhead read_ahead_;
  Timer timer_;
  std::map<std::string, boost::intrusive::list<Reader, boost::intrusive::constant_time_size<false>>>
      waiting_;
  std::string last_served_;
};

}  // namespace fifomux
