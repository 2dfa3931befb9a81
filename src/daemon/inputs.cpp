#include "daemon/inputs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "input/diagnose.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kRetryOpen{500};
constexpr std::chrono::minutes kTidyEvery{10};
// FIFOs over a zone's limit are drained, so that their writers do not hang, but only so many.
constexpr std::size_t kMostDrainedPerZone = 1000;

}  // namespace

std::size_t room_for_fifos(std::size_t descriptor_limit) {
  const std::size_t usable = descriptor_limit - std::min<std::size_t>(descriptor_limit / 2, 64);
  return reopening_clears_hangup() ? usable : usable / 2;
}

Inputs::Inputs(Loop& loop, Sinks& sinks, Holder& holder, const Config& config,
               const InputPaths& paths)
    : loop_(loop),
      sinks_(sinks),
      holder_(holder),
      config_(&config),
      paths_(&paths),
      descriptor_limit_(raise_descriptor_limit()),
      retry_(
          loop, [this] { reconcile(); }, Pace::kBatched),
      tidy_(
          loop, [this] { tidy(); }, Pace::kBatched),
      // The holder never speaks, so this can only be its end.
      holder_watch_(loop, [this](short) {
        holder_watch_.stop();
        holder_.lose();
      }) {
  Claims claims;
  for (const InputEntry* entry : paths.files()) open_file(*entry, claims);
}

void Inputs::configure_file(File& file, const InputEntry& entry, Claims& claims) {
  ResolvedInput settings = resolve_input(*config_, entry, file_name_of(entry.path), {});
  const std::string refusal = claims.claim(settings, {}, file.stream->path());
  file.claim = refusal.empty() ? Claims::key_of(settings.origin, {}) : "";
  file.stream->configure(std::move(settings), refusal);
}

void Inputs::open_file(const InputEntry& entry, Claims& claims) {
  Fd fd(entry.path == "-" ? ::dup(STDIN_FILENO)
                          : ::open(entry.path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0) {
    throw SettingError(fmt::format("{}: cannot be read: {}", entry.path, error_text()));
  }
  const std::string name = entry.path == "-" ? "stdin" : entry.path;
  const auto kind = S_ISREG(status.st_mode) ? Stream::Kind::kFile : Stream::Kind::kPipe;
  File& file = files_.emplace_back(File{entry.path});
  file.stream = std::make_unique<Stream>(loop_, sinks_, kind, name, nullptr);
  configure_file(file, entry, claims);
  file.reader = std::make_unique<FileReader>(loop_, name, std::move(fd), *file.stream);
}

void Inputs::tidy() {
  for (auto& [id, fifo] : fifos_) fifo.stream->tend();
  tidy_.set_after(kTidyEvery);
}

void Inputs::start() {
  tidy();
  if (holder_.socket() >= 0) holder_watch_.set(holder_.socket(), POLLIN);
  if (!paths_->has_fifos()) return;
  auto scanner = std::make_shared<Scanner>(paths_->scan());
  scanner->scan();
  listings_ = scanner->listings();
  reconcile();
  discover(std::move(scanner));
}

void Inputs::discover(std::shared_ptr<Scanner> scanner) {
  discovery_ =
      std::make_unique<Discovery>(loop_, std::move(scanner), [this](const Listings& listings) {
        listings_ = listings;
        listings_are_old_ = false;
        reconcile();
      });
}

void Inputs::configure(const Config& config, const InputPaths& paths) {
  paths.has_fifos() ? discover(std::make_shared<Scanner>(paths.scan(), listings_))
                    : discovery_.reset();
  listings_are_old_ = paths.has_fifos();
  config_ = &config;
  paths_ = &paths;
  for (const auto& [name, zone] : zones_) zone->set_limits(config.daemon);
  Claims claims;
  for (File& file : files_) {
    const InputEntry* entry = paths.entry(file.entry);
    if (entry != nullptr && !file.reader->ended()) configure_file(file, *entry, claims);
  }
  for (const InputEntry* entry : paths.files()) {
    if (std::ranges::count(files_, entry->path, &File::entry) > 0) continue;
    try {
      open_file(*entry, claims);
    } catch (const SettingError& error) {
      log::warning("{}", error.what());
    }
  }
  reconcile(true);
}

std::unique_ptr<Stream> Inputs::make_stream(const Sighting& sighting) {
  std::shared_ptr<Zone> zone;
  if (!sighting.listing->zone.empty()) {
    zone = zones_.try_emplace(sighting.listing->zone, std::make_shared<Zone>()).first->second;
    zone->set_limits(config_->daemon);
  }
  return std::make_unique<Stream>(loop_, sinks_, Stream::Kind::kFifo, sighting.path(),
                                  std::move(zone));
}

bool Inputs::open_fifo(const Sighting& sighting, ResolvedInput settings, const std::string& refusal,
                       Survey& survey) {
  // What is only drained must leave descriptors for what is sent.
  const std::size_t room = room_for_fifos(descriptor_limit_) / (refusal.empty() ? 1 : 2);
  const FifoPlace place = sighting.place();
  errno = EMFILE;
  Fd fd = fifos_.size() + listings_.size() < room ? place.open(O_RDONLY) : Fd();
  if (!fd || !try_lock(fd.get())) {
    const int error = fd ? 0 : errno;
    const bool is_gone = error == ENOENT || error == ESTALE || error == ELOOP;
    const bool is_told =
        (error == EMFILE || error == ENFILE) && std::exchange(survey.out_of_descriptors, true);
    if (!is_gone && !is_told) {
      survey.problems.insert(fd ? second_reader(sighting.path())
                                : cannot_open(sighting.path(), error));
    }
    survey.retry |= !is_gone;
    survey.host_fifo_unread |= !is_gone && sighting.listing->zone.empty();
    return false;
  }
  Fifo& fifo = fifos_[place.id];
  fifo.stream = make_stream(sighting);
  fifo.stream->configure(std::move(settings), refusal);
  fifo.reader.emplace(loop_, place, std::move(fd), fifo);
  if (fifo.reader->has_backlog()) fifo.stream->joined_midway();
  const auto [note, mid_line] = holder_.hold(place);
  fifo.reader->report_to(mid_line);
  if (note) {
    fifo.stream->resume(note->state == Handover::State::kClean ? std::optional(note->unfinished)
                                                               : std::nullopt);
    if (note->state != Handover::State::kClean) fifo.stream->count_line_lost_in_crash();
    fifo.reader->check_for_writer();
  }
  log::debug("{}: reading", sighting.path());
  return true;
}

/// Opens a FIFO if need be, and decides whether it is sent.
void Inputs::admit(const Sighting& sighting, Survey& survey) {
  const std::string& zone = sighting.listing->zone;
  const std::string path = sighting.path();
  ResolvedInput settings =
      resolve_input(*config_, *paths_->entry(sighting.entry()), file_name_of(path), zone);
  const std::string claim = Claims::key_of(settings.origin, zone);
  const bool is_over_limit =
      !zone.empty() && survey.sent_by_zone[zone] >= config_->daemon.zone_fifos;
  const std::string refusal =
      is_over_limit ? kTooManyFifos : survey.claims.claim(settings, zone, path);
  if (!refusal.empty()) {
    survey.problems.insert(
        fmt::format("{}: not sent: {}", is_over_limit ? sighting.listing->path : path, refusal));
  }

  const auto open = fifos_.find(sighting.fifo->id);
  if (open == fifos_.end()) {
    if (!refusal.empty() && !zone.empty() && survey.drained_by_zone[zone] >= kMostDrainedPerZone) {
      return;
    }
    if (!open_fifo(sighting, std::move(settings), refusal, survey)) return;
  } else if (Fifo& fifo = open->second; fifo.stream->path() == path) {
    fifo.stream->configure(std::move(settings), refusal);
  } else {
    // It has been renamed, which makes it another metric.
    const auto unfinished = fifo.stream->take_unfinished_line();
    fifo.stream->close();
    fifo.stream = make_stream(sighting);
    fifo.stream->configure(std::move(settings), refusal);
    fifo.stream->joined_midway();
    fifo.stream->resume(unfinished);
  }
  Fifo& fifo = fifos_[sighting.fifo->id];
  fifo.reader->move_to(sighting.place());
  fifo.entry = sighting.entry();
  fifo.zone = zone;
  fifo.claim = refusal.empty() ? claim : "";
  ++(refusal.empty() ? survey.sent_by_zone : survey.drained_by_zone)[zone];
}

void Inputs::retire(FileId id, Fifo& fifo) {
  const InputEntry* entry = paths_->entry(fifo.entry);
  if (entry != nullptr) {
    fifo.stream->configure(
        resolve_input(*config_, *entry, file_name_of(fifo.stream->path()), fifo.zone),
        fifo.stream->refusal());
  }
  // Another entry may turn out to have it.
  if (listings_are_old_) return;
  // Closing it would kill its tracer, so one that a reload left out is drained until that leaves.
  if (entry == nullptr) {
    fifo.stream->refuse("it is no longer in the configuration; stop its tracer");
  }
  if (!fifo.reader->is_retired()) fifo.reader->retire([this, id] { finished_.push_back(id); });
}

/// Notes the removed FIFOs whose source and path a new one has taken.
void Inputs::find_successors() {
  std::map<std::string_view, FileId> removed;
  for (const auto& [id, fifo] : fifos_) {
    if (fifo.reader->is_retired() && fifo.stream->refusal().empty()) {
      removed.emplace(fifo.claim, id);
    }
  }
  successors_.clear();
  for (const auto& [id, fifo] : fifos_) {
    const auto old = fifo.reader->is_retired() ? removed.end() : removed.find(fifo.claim);
    if (old != removed.end()) successors_.emplace_back(old->second, id);
  }
}

/// A removed FIFO is sent until its successor has data. From then on they would send twins.
void Inputs::silence_predecessors() {
  std::erase_if(successors_, [&](const auto& pair) {
    const auto old = fifos_.find(pair.first);
    const auto successor = fifos_.find(pair.second);
    if (old == fifos_.end() || successor == fifos_.end()) return true;
    if (successor->second.stream->bytes() == 0) return false;
    old->second.reader->drain();
    old->second.stream->refuse(
        "it has been replaced, and the new FIFO is sent instead; stop the old tracer");
    return true;
  });
}

void Inputs::reconcile(bool settings_changed) {
  // A FIFO with several names keeps the one it has, or else gets the first.
  std::map<FileId, Sighting> chosen;
  std::vector<FileId> order;
  Survey survey;
  for (const auto& listing : listings_) {
    survey.problems.insert(listing->problems.begin(), listing->problems.end());
    for (const Listing::Fifo& found : listing->fifos) {
      const Sighting sighting{listing.get(), &found};
      if (paths_->entry(sighting.entry()) == nullptr) continue;
      const auto [entry, is_new] = chosen.emplace(found.id, sighting);
      if (is_new) order.push_back(found.id);
      const auto open = is_new ? fifos_.end() : fifos_.find(found.id);
      if (open != fifos_.end() && open->second.stream->path() == sighting.path() &&
          entry->second.path() != sighting.path()) {
        entry->second = sighting;
      }
    }
  }

  for (const File& file : files_) survey.claims.claim_key(file.claim, file.stream->path());
  // Those that are being sent come first, so that no newcomer can take their place.
  std::vector<FileId> senders;
  for (auto& [id, fifo] : fifos_) {
    const auto sighting = chosen.find(id);
    if (sighting == chosen.end()) {
      retire(id, fifo);
      // Removing a FIFO while keeping it open must not get a zone round its limit.
      ++(fifo.stream->refusal().empty() ? survey.sent_by_zone : survey.drained_by_zone)[fifo.zone];
    } else if (!fifo.claim.empty() && !fifo.reader->is_retired() &&
               fifo.stream->path() == sighting->second.path()) {
      senders.push_back(id);
    }
  }
  for (const FileId id : senders) {
    Fifo& fifo = fifos_[id];
    const Sighting sighting = chosen.extract(id).mapped();
    if (settings_changed || fifo.entry != sighting.entry()) {
      admit(sighting, survey);
      continue;
    }
    fifo.reader->move_to(sighting.place());
    survey.claims.claim_key(fifo.claim, fifo.stream->path());
    ++survey.sent_by_zone[fifo.zone];
  }
  for (const FileId id : order) {
    if (const auto sighting = chosen.find(id); sighting != chosen.end()) {
      admit(sighting->second, survey);
    }
  }
  find_successors();
  host_fifo_unread_ = survey.host_fifo_unread;
  if (survey.retry) retry_.set_after(kRetryOpen);
  report(std::move(survey.problems));
}

void Inputs::report(std::set<std::string> problems) {
  // A zone can make new ones for ever, so after so many in a minute, the rest are only counted.
  constexpr std::size_t kMostInMinute = 100;
  if (loop_.now() >= problems_minute_ends_) {
    problems_minute_ends_ = loop_.now() + std::chrono::minutes(1);
    problems_told_ = 0;
  }
  for (const std::string& problem : problems) {
    if (problems_.contains(problem)) continue;
    if (++problems_told_ <= kMostInMinute) {
      log::warning("{}", problem);
    } else if (untold_problems_.add(1, loop_.now())) {
      log::warning("too many problems with inputs to log; fifomux --check lists them");
    }
  }
  problems_ = std::move(problems);
}

void Inputs::tend() {
  const bool congested = !files_.empty() && sinks_.congested();
  for (File& file : files_) {
    file.reader->set_paused(congested);
    file.stream->set_held_up(congested);
    if (file.reader->ended()) file.stream->close();
  }
  silence_predecessors();
  if (finished_.empty()) return;
  for (const FileId id : std::exchange(finished_, {})) {
    const auto fifo = fifos_.find(id);
    if (fifo == fifos_.end() || !fifo->second.reader->is_retired()) continue;
    fifo->second.stream->close();
    log::debug("{}: closed", fifo->second.stream->path());
    holder_.release(id);
    fifos_.erase(fifo);
  }
  std::erase_if(zones_, [](const auto& entry) { return entry.second.use_count() == 1; });
  // It may have kept another out.
  if (!problems_.empty()) retry_.set_no_later_than(loop_.now());
}

void Inputs::close(const std::function<void()>& before_letting_go) {
  discovery_.reset();
  retry_.stop();
  holder_watch_.stop();
  for (auto& [id, fifo] : fifos_) {
    fifo.reader->drain();
    const std::string unfinished = fifo.stream->take_unfinished_line().value_or("");
    if (fifo.reader->is_retired()) holder_.release(id);
    // With nobody to hand it to, it is counted as lost.
    if (fifo.reader->is_retired() || !holder_.hand_over(id, unfinished)) {
      fifo.stream->resume(unfinished);
    }
    fifo.stream->close();
  }
  for (File& file : files_) file.stream->close();
  before_letting_go();
  failed_ = std::ranges::any_of(files_, [](const File& file) {
    return file.reader->failed() || !file.stream->refusal().empty();
  });
  fifos_.clear();
  files_.clear();
}

bool Inputs::all_ended() const {
  return !paths_->has_fifos() && fifos_.empty() &&
         std::ranges::all_of(files_, [](const File& file) { return file.reader->ended(); });
}

std::vector<NamedStream> Inputs::streams() const {
  std::vector<NamedStream> named;
  for (const File& file : files_) {
    named.push_back({file.stream->origin().path, {}, file.stream.get()});
  }
  for (const auto& [id, fifo] : fifos_) {
    const std::string& path = fifo.stream->origin().path;
    named.push_back(
        {fifo.zone.empty() ? path : fifo.zone + '/' + path, fifo.zone, fifo.stream.get()});
  }
  // Of two with one name, the one that is sent comes first.
  std::ranges::sort(named, {}, [](const NamedStream& each) {
    return std::tie(each.name, each.stream->refusal());
  });
  return named;
}

}  // namespace fifomux
