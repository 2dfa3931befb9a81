#pragma once

#include <boost/intrusive/list.hpp>
#include <optional>

#include "base/memory.hpp"

namespace fifomux {

/// Decides what happens to an input whose memory, or whose zone's, is full. Its bytes are discarded
/// at first, since windows that close or are sent may make room. If that goes on, inputs are reset.
/// In a zone that is tight but not yet full, only idle inputs give up what they hold.
class MemoryGuard : public boost::intrusive::list_base_hook<
                        boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  class Input {
   public:
    virtual ~Input() = default;

    /// Lets go of all that it holds.
    virtual void reset(Moment now) = 0;
    /// The same after sending its windows, if it is idle. Returns whether it was.
    virtual bool release_if_idle(Moment now) = 0;
  };

  /// Measures how long an account has been under pressure.
  class PressureTimer {
   public:
    /// Returns true once for every few seconds of unbroken pressure.
    bool has_expired(bool is_under_pressure, Instant now);

   private:
    std::optional<Instant> since_;
  };

  /// What the guards of one zone share.
  struct Group {
    MemoryAccount account = MemoryAccount::open();
    boost::intrusive::list<MemoryGuard, boost::intrusive::constant_time_size<false>> members;
    PressureTimer while_tight;
    PressureTimer while_full;
  };

  /// `zone`, if there is one, must outlive it.
  MemoryGuard(Group* zone, Input& input);

  /// Whether the input may parse more now. It may first reset this input, or others of its zone.
  bool has_room(Moment now);

  [[nodiscard]] MemoryAccount& account() { return account_; }
  [[nodiscard]] const MemoryAccount& account() const { return account_; }

 private:
  template <typename Free>
  void relieve_zone(Free free);

  Group* zone_;
  Input& input_;
  MemoryAccount account_;
  PressureTimer while_full_;
  bool has_parsed_ = false;  // since its last reset; if not, another would free nothing
};

}  // namespace fifomux
