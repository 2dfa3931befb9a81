#pragma once

#include <boost/intrusive/list.hpp>
#include <functional>
#include <optional>

#include "metric/memory.hpp"
#include "metric/units.hpp"

namespace fifomux {

/// Decides what happens to an input whose memory, or whose zone's, is full. Its bytes are discarded
/// at first, since windows that close or are sent may make room. If that goes on, inputs are reset.
class MemoryGuard : public boost::intrusive::list_base_hook<
                        boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  /// What the guards of one zone share.
  struct Group {
    MemoryAccount account = MemoryAccount::open();
    boost::intrusive::list<MemoryGuard, boost::intrusive::constant_time_size<false>> members;
    std::optional<Instant> full_since;
  };

  /// `zone`, if there is one, must outlive it. `reset` makes its input let go of all that it holds.
  MemoryGuard(Group* zone, std::function<void(Moment)> reset);

  /// Whether the input may parse more now. It may first reset that, or others of its zone.
  bool has_room(Moment now);

  [[nodiscard]] MemoryAccount& account() { return account_; }
  [[nodiscard]] const MemoryAccount& account() const { return account_; }

 private:
  void reset(Moment now);
  void relieve_zone(Moment now);

  Group* zone_;
  MemoryAccount account_;
  std::function<void(Moment)> reset_;
  std::optional<Instant> full_since_;
  bool has_parsed_ = false;  // since its last reset; if not, another would free nothing
};

}  // namespace fifomux
