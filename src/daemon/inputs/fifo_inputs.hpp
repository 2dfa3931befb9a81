#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/inputs/admission.hpp"
#include "daemon/inputs/context.hpp"
#include "daemon/inputs/input_paths.hpp"
#include "daemon/inputs/stream.hpp"
#include "input/fifo/fifo_reader.hpp"
#include "state/holder.hpp"

namespace fifomux {

/// The open FIFOs. Asks admission what to do with each one, and does it.
class FifoInputs {
 public:
  FifoInputs(InputContext& context, Holder& holder);

  /// The configuration has changed, which takes effect at the next reconcile().
  void reconfigure() { settings_changed_ = true; }
  /// Brings the open FIFOs in step with `listings`. Stale listings date from before a reload, so a
  /// FIFO that they lack is not yet taken as removed.
  void reconcile(const Listings& listings, bool listings_are_stale, InputPass& pass);
  /// Returns whether it closed any FIFO.
  bool after_turn();
  void look_for_writers();
  void replace_holder_if_gone();
  /// Reads what is in the pipes. Then it leaves each stream's state with the holder, or else sends
  /// its open windows. Returns how many have left something unsent.
  std::size_t close_streams();
  void clear() { fifos_.clear(); }

  [[nodiscard]] std::size_t size() const { return fifos_.size(); }
  void append_streams(std::vector<NamedStream>& streams) const;

 private:
  struct Fifo {
    std::string entry;
    std::string zone;
    std::string claim_key;
    std::unique_ptr<Stream> stream;
    std::optional<FifoReader> reader;
  };

  [[nodiscard]] std::vector<admission::OpenFifo> open_fifos() const;
  void admit(admission::State state, const std::string& path, const FifoLocation& location,
             InputPass& pass);
  void apply_settings(FileId id, PipelineSettings settings);
  void apply_waiting_settings();
  void start_reading(Fifo& fifo, const FifoPlace& place, LockedFifo opened);
  void retire(FileId id, Fifo& fifo, bool listings_are_stale);
  void drain_replaced();
  bool hand_over(FileId id, Fifo& fifo, Instant::duration& time_for_zones);

  InputContext& context_;
  Holder& holder_;
  bool settings_changed_ = false;  // since the last reconcile()
  std::map<FileId, PipelineSettings> waiting_settings_;
  Instant slice_began_;
  Timer settings_timer_;
  Timer closing_timer_;

  std::map<FileId, Fifo> fifos_;
  std::vector<FileId> finished_;
  std::vector<admission::Replacement> replacements_;
};

}  // namespace fifomux
