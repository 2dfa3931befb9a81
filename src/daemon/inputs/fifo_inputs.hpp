#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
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
  using Report = InputReport;

  FifoInputs(Stream::Shared& shared, Zones& zones, Holder& holder, const Config& config,
             const InputPaths& paths);

  /// The arguments replace those given before, and take effect at the next reconcile().
  void configure(const Config& config, const InputPaths& paths);
  /// Brings the open FIFOs in step with `listings`. `usage` is what the files have taken. Stale
  /// listings date from before a reload, so a FIFO that they lack is not yet taken as removed.
  Report reconcile(const Listings& listings, bool listings_are_stale, admission::Usage& usage);
  /// Returns whether it closed any FIFO.
  bool after_turn();
  /// Lets the streams of silent FIFOs forget their old series.
  void expire_series();
  void look_for_writers();
  void replace_holder_if_gone();
  /// Reads what is in the pipes. Then it leaves each stream's state with the holder, or else sends
  /// its open windows. Returns how many have left something unsent.
  std::size_t close_streams();
  void clear() { fifos_.clear(); }

  [[nodiscard]] std::size_t size() const { return fifos_.size(); }
  /// As of the last reconcile().
  [[nodiscard]] const admission::Limits& limits() const { return limits_; }
  void append_streams(std::vector<NamedStream>& streams) const;

 private:
  struct Fifo final : ByteReceiver {
    std::size_t receive(std::string_view bytes, Instant until) override {
      return stream->receive(bytes, until);
    }
    void writer_seen() override { stream->writer_seen(); }
    void end_of_writer() override { stream->end_of_writer(); }
    void set_held_up(bool held_up) override { stream->set_held_up(held_up); }

    std::string entry;
    std::string zone;
    std::string claim_key;  // empty if admission refused it
    std::unique_ptr<Stream> stream;
    std::optional<FifoReader> reader;
  };

  [[nodiscard]] std::vector<admission::OpenFifo> open_fifos() const;
  void admit(admission::State state, const std::string& path, const FifoLocation& location,
             admission::Usage& usage, Report& report);
  void apply_settings(FileId id, PipelineSettings settings);
  void apply_waiting_settings();
  std::unique_ptr<Stream> make_stream(const std::string& path, const std::string& zone_name,
                                      PipelineSettings settings);
  void start_reading(Fifo& fifo, const FifoPlace& place, LockedFifo opened);
  void retire(FileId id, Fifo& fifo, bool listings_are_stale);
  void drain_replaced();
  bool hand_over(FileId id, Fifo& fifo, Instant::duration& time_for_zones);

  Stream::Shared& shared_;
  Zones& zones_;
  Holder& holder_;
  const Config* config_;
  const InputPaths* paths_;
  std::size_t descriptor_limit_;
  admission::Limits limits_;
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
