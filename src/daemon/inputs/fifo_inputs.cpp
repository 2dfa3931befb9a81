#include "daemon/inputs/fifo_inputs.hpp"

#include <fcntl.h>

#include <cerrno>
#include <utility>

#include "input/diagnose.hpp"
#include "os/fifo.hpp"
#include "os/log.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kSettingsSlice{30};
constexpr std::chrono::milliseconds kClosingSlice{5};
// For reading all that the zones' pipes hold at an exit. The host's tracers wait meanwhile.
constexpr std::chrono::seconds kZonesAtExit{1};

void report_unread(InputPass& pass, const FifoLocation& location) {
  pass.needs_retry = true;
  pass.host_input_unread |= location.listing->zone.empty();
}

void report_open_error(InputPass& pass, const std::string& path, const FifoLocation& location,
                       int error) {
  // It has gone since the scan, and the next scan will show that.
  if (error == ENOENT || error == ESTALE || error == ELOOP) return;
  report_unread(pass, location);
  // One message about descriptors covers all further FIFOs.
  if ((error == EMFILE || error == ENFILE) && std::exchange(pass.out_of_descriptors, true)) {
    return;
  }
  pass.problems.insert(cannot_open(path, error));
}

/// Returns whether it did, and if not reports why.
bool open_and_lock(const std::string& path, const FifoLocation& location, InputPass& pass,
                   std::optional<LockedFifo>& opened) {
  const FifoPlace place = location.place();
  Fd fd = place.open(O_RDONLY);
  if (!fd) {
    report_open_error(pass, path, location, errno);
  } else if (auto lock = ReaderLock::take(fd.get(), path)) {
    if (is_marked_as_read(fd.get())) log::warning("{}", perhaps_second_reader(path));
    opened.emplace(LockedFifo{std::move(fd), std::move(*lock)});
  } else {
    report_unread(pass, location);
    pass.problems.insert(second_reader(path));
  }
  return opened.has_value();
}

}  // namespace

FifoInputs::FifoInputs(InputContext& context, Holder& holder)
    : context_(context),
      holder_(holder),
      settings_timer_(context.loop, [this] { apply_waiting_settings(); }),
      closing_timer_(context.loop, [] {}) {}

std::vector<admission::OpenFifo> FifoInputs::open_fifos() const {
  using admission::State;
  std::vector<admission::OpenFifo> open;
  open.reserve(fifos_.size());
  for (const auto& [id, fifo] : fifos_) {
    const bool is_sent = fifo.stream->pipeline().refusal().empty();
    State state = is_sent ? State::kSent : State::kDrained;
    if (fifo.reader->is_retired()) state = State::kRemoved;
    open.push_back({id, state, fifo.stream->pipeline().path(),
                    is_sent ? std::string_view(fifo.claim_key) : std::string_view()});
  }
  return open;
}

void FifoInputs::reconcile(const Listings& listings, bool listings_are_stale, InputPass& pass) {
  using admission::State;
  const bool settings_changed = std::exchange(settings_changed_, false);
  slice_began_ = std::chrono::steady_clock::now();
  // These keep their verdicts, so their settings need not be resolved for admission.
  const auto keep = [&](State state, const Fifo& fifo) {
    const Pipeline& pipeline = fifo.stream->pipeline();
    pass.round.admit({state, pipeline.path(), fifo.zone, {fifo.claim_key, pipeline.refusal()}});
  };

  const FoundFifos found(listings, context_.paths());
  for (auto [id, state, name] : admission::choose_names(found.names, open_fifos())) {
    if (!name) {
      Fifo& fifo = fifos_.at(id);
      retire(id, fifo, listings_are_stale);
      keep(state, fifo);
      continue;
    }
    const FifoLocation& location = found.locations[*name];
    if (state == State::kSent) {
      Fifo& fifo = fifos_.at(id);
      if (!settings_changed && fifo.entry == location.entry->path) {
        fifo.reader->move_to(location.place());
        keep(state, fifo);
        continue;
      }
      state = State::kReconfigured;
    }
    admit(state, found.names[*name].path, location, pass);
  }
  replacements_ = admission::find_replacements(open_fifos());
}

/// Resolves a FIFO's settings, gets its verdict, and carries that out.
void FifoInputs::admit(admission::State state, const std::string& path,
                       const FifoLocation& location, InputPass& pass) {
  const std::string& zone = location.listing->zone;
  ResolvedInput settings = context_.paths().resolve(*location.entry, path, zone);
  const admission::Claim claim = admission::claim_of(settings.origin, zone, settings.fault);
  std::optional<LockedFifo> opened;
  const admission::Verdict verdict = pass.round.admit(
      {state, path, zone, claim}, [&] { return open_and_lock(path, location, pass, opened); });
  if (!verdict.warning.empty()) pass.problems.insert(verdict.warning);
  if (verdict.obstacle == admission::Obstacle::kNoDescriptors) {
    report_open_error(pass, path, location, EMFILE);
  }
  if (verdict.action == admission::Action::kLeaveClosed) return;

  Fifo& fifo = fifos_[location.fifo->id];
  if (opened) {
    fifo.stream = context_.make_stream(InputKind::kFifo, path, zone, std::move(settings));
    start_reading(fifo, location.place(), std::move(*opened));
  } else if (fifo.stream->pipeline().path() == path) {
    apply_settings(location.fifo->id, std::move(settings));
  } else {
    // A new name makes it another metric.
    waiting_settings_.erase(location.fifo->id);
    const auto bookmark = fifo.stream->pipeline().bookmark();
    fifo.stream->pipeline().leave_at_bookmark();
    fifo.stream->close();
    fifo.stream = context_.make_stream(InputKind::kFifo, path, zone, std::move(settings));
    fifo.stream->pipeline().joined_midway();
    fifo.stream->pipeline().go_on_from(bookmark);
    fifo.reader->set_receiver(*fifo.stream);
  }
  fifo.stream->refuse(verdict.reason);
  fifo.reader->move_to(location.place());
  fifo.entry = location.entry->path;
  fifo.zone = zone;
  fifo.reader->set_zone(zone);
  fifo.claim_key = claim.key;
}

/// Many inputs with many series would hold up the loop, so those beyond a slice of time wait.
void FifoInputs::apply_settings(FileId id, PipelineSettings settings) {
  waiting_settings_.erase(id);
  if (std::chrono::steady_clock::now() - slice_began_ < kSettingsSlice) {
    return fifos_.at(id).stream->configure(std::move(settings));
  }
  waiting_settings_.emplace(id, std::move(settings));
  settings_timer_.set_after(std::chrono::milliseconds(1));
}

void FifoInputs::apply_waiting_settings() {
  slice_began_ = std::chrono::steady_clock::now();
  for (auto& [id, settings] : std::exchange(waiting_settings_, {})) {
    if (fifos_.contains(id)) apply_settings(id, std::move(settings));
  }
}

void FifoInputs::start_reading(Fifo& fifo, const FifoPlace& place, LockedFifo opened) {
  Pipeline& pipeline = fifo.stream->pipeline();
  fifo.reader.emplace(context_.loop, context_.scheduler(), place, std::move(opened), *fifo.stream);
  const bool has_backlog = fifo.reader->has_backlog();
  auto [note, state, mid_line] = holder_.hold(place.id, [&] { return place.open(O_RDONLY); });
  auto runners = context_.store.take(Note::Kind::kRunner, Note::key_of(pipeline.path()));
  if (!note) state = std::move(runners);
  fifo.reader->report_to(mid_line);
  const bool has_state = (state && fifo.stream->take_over(*state, has_backlog)) ||
                         fifo.stream->resume_put_off(has_backlog);
  if (has_backlog && (!has_state || (!state && !pipeline.has_runner()))) pipeline.joined_midway();
  if (note && !has_state) {
    pipeline.follow_without_state(note->written, has_backlog, false);
    const bool is_clean = note->state == Handover::State::kClean;
    pipeline.go_on_from(is_clean ? std::optional(note->unfinished) : std::nullopt);
    if (!is_clean) pipeline.count_line_lost_at_handover();
  }
  if (note || has_state) fifo.reader->check_for_writer();
  log::debug("{}: reading", pipeline.path());
}

/// Keeps reading a FIFO that is no longer found, until its writer leaves.
void FifoInputs::retire(FileId id, Fifo& fifo, bool listings_are_stale) {
  const InputEntry* entry = context_.paths().entry(fifo.entry);
  if (entry != nullptr) {
    apply_settings(id, context_.paths().resolve(*entry, fifo.stream->pipeline().path(), fifo.zone));
  }
  // The next scan may find it under another entry.
  if (listings_are_stale) return;
  // Closing it would kill its tracer, so a FIFO that a reload left out is drained.
  if (entry == nullptr) {
    fifo.stream->refuse("it is no longer in the configuration; stop its tracer");
  }
  if (!fifo.reader->is_retired()) fifo.reader->retire([this, id] { finished_.push_back(id); });
}

/// A removed FIFO is sent until its successor has data. After that they would send duplicates.
void FifoInputs::drain_replaced() {
  std::erase_if(replacements_, [&](const admission::Replacement& replacement) {
    const auto old = fifos_.find(replacement.removed);
    const auto successor = fifos_.find(replacement.successor);
    if (old == fifos_.end() || successor == fifos_.end()) return true;
    if (successor->second.stream->pipeline().bytes() == 0) return false;
    old->second.reader->drain(std::chrono::steady_clock::now() + kClosingSlice);
    old->second.stream->refuse(
        "it has been replaced, and the new FIFO is sent instead; stop the old tracer");
    return true;
  });
}

bool FifoInputs::after_turn() {
  drain_replaced();
  if (finished_.empty()) return false;
  const Instant end = std::chrono::steady_clock::now() + kClosingSlice;
  for (const FileId id : std::exchange(finished_, {})) {
    if (std::chrono::steady_clock::now() >= end) {
      finished_.push_back(id);
      closing_timer_.set(context_.loop.now());
      continue;
    }
    const auto fifo = fifos_.find(id);
    if (fifo == fifos_.end() || !fifo->second.reader->is_retired()) continue;
    fifo->second.stream->close();
    log::debug("{}: closed", fifo->second.stream->pipeline().path());
    holder_.release(id);
    waiting_settings_.erase(id);
    fifos_.erase(fifo);
  }
  context_.forget_unused_zones();
  return true;
}

void FifoInputs::look_for_writers() {
  for (auto& [id, fifo] : fifos_) fifo.reader->look_for_writer();
}

void FifoInputs::replace_holder_if_gone() {
  if (!holder_.replace_if_gone()) return;
  for (auto& [id, fifo] : fifos_) {
    if (fifo.reader->is_retired()) continue;
    const FifoPlace& place = fifo.reader->place();
    holder_.hold_again(id, [&] { return place.open(O_RDONLY); });
  }
}

/// Returns whether a successor gets its open windows.
bool FifoInputs::hand_over(FileId id, Fifo& fifo, Instant::duration& time_for_zones) {
  Pipeline& pipeline = fifo.stream->pipeline();
  const Moment now = context_.loop.moment();
  const Instant until = std::chrono::steady_clock::now() + time_for_zones;
  const bool has_writer = fifo.reader->drain(until);
  fifo.reader->finish_read();
  if (!fifo.zone.empty()) time_for_zones = until - std::chrono::steady_clock::now();
  if (!fifo.zone.empty() && holder_.socket() < 0 && !pipeline.has_runner() &&
      time_for_zones.count() <= 0 && fifo.reader->has_backlog()) {
    log::warning("{}: there was no time to read what is left in it; use --hold", pipeline.path());
  }
  const bool is_retired = fifo.reader->is_retired();
  if (is_retired) holder_.release(id);
  if (is_retired || !holder_.hand_over(id, pipeline.bookmark().value_or(""))) {
    if (!is_retired && pipeline.has_runner() && pipeline.refusal().empty()) {
      // A window that is put off takes the rest of the state with it.
      fifo.stream->advance();
      if (!pipeline.put_off()) {
        fifo.stream->leave_note(Note::Kind::kRunner, Note::key_of(pipeline.path()), now);
      }
      return false;
    }
    // A plain close would send half of a histogram as if it were whole.
    if (pipeline.is_inside_entry()) pipeline.leave_at_bookmark();
    return false;
  }
  if (pipeline.refusal().empty()) {
    // With no writer, the open windows might never be completed, so they are sent now.
    if (!has_writer) pipeline.flush(now);
    if (holder_.leave_state(id, pipeline.save(now))) return true;
    log::warning("{}: its state cannot be saved: {}; its open window is sent as it is",
                 pipeline.path(), error_text());
  }
  pipeline.leave_at_bookmark();
  return false;
}

std::size_t FifoInputs::close_streams() {
  context_.scheduler().read_ahead().stop();
  std::size_t unsent = 0;
  Instant::duration time_for_zones = kZonesAtExit;
  for (auto& [id, fifo] : fifos_) {
    if (hand_over(id, fifo, time_for_zones)) {
      unsent += fifo.stream->pipeline().has_unsent() ? 1 : 0;
      fifo.stream->pipeline().leave_to_successor();
    }
    fifo.stream->close();
  }
  return unsent;
}

void FifoInputs::append_streams(std::vector<NamedStream>& streams) const {
  for (const auto& [id, fifo] : fifos_) {
    streams.push_back(NamedStream::of(*fifo.stream, fifo.zone));
  }
}

}  // namespace fifomux
