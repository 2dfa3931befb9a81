#include "sink/outbox.hpp"

#include <algorithm>
#include <utility>

namespace fifomux {
namespace {

constexpr Bytes kLargestChunk = 120 * kKiB;
constexpr std::size_t kMostSpares = 6;
// Above this, the reading of a file waits.
constexpr Bytes kCongested = 2 * kMiB;
// Twice what the kernels at both ends of a connection hold.
constexpr Bytes kLargestHistory = 16 * kMiB;
// With a spool, a burst needs this much while it waits for the disk.
constexpr Bytes kLeastBeforeSpool = 16 * kMiB;

}  // namespace

Outbox::Outbox(Loop& loop, std::string sink_name, const QueueSettings& settings)
    : loop_(loop),
      settings_(settings),
      ledger_(std::move(sink_name)),
      last_progress_(loop.now()),
      spool_timer_(loop, [this] { advance_spool(); }) {
  if (settings.spool_directory.empty()) return;
  spool_ = std::make_shared<Spool>(settings.spool_directory + '/' + spool_name(ledger_.name()));
  disk_.emplace(loop);
  recover();
}

void Outbox::configure(const QueueSettings& settings) {
  saving_all_ = false;
  retry_at_ = {};
  settings_.queue_limit = settings.queue_limit;
  settings_.spool_limit = settings.spool_limit;
}

/// Whole chunks are dropped, so one must be a small part of any limit.
std::size_t Outbox::chunk_size() const {
  return std::min(
      {kLargestChunk, settings_.queue_limit / 8, spool_ ? segment_size() / 2 : kLargestChunk});
}

/// Under load, used buffers spare the page faults of fresh memory and the copies of its growing.
std::shared_ptr<Buffer> Outbox::fresh_buffer() {
  if (!std::exchange(busy_, false)) return std::make_shared<Buffer>();
  if (spares_.empty()) {
    spares_.emplace_back(std::make_shared<Buffer>())->room(chunk_size() + chunk_size() / 16);
  }
  std::shared_ptr<Buffer> buffer = std::move(spares_.back());
  spares_.pop_back();
  buffer->clear();
  return buffer;
}

Buffer& Outbox::tail() {
  if (chunks_.empty() || chunks_.back().sealed) {
    if (!has_waiting()) last_progress_ = loop_.now();
    chunks_.push_back({.id = next_id_++, .text = fresh_buffer(), .time = loop_.now()});
    memory_ += chunks_.back().cost();
  }
  return *chunks_.back().text;
}

bool Outbox::commit(std::size_t lines, bool has_unrepeatable) {
  Chunk& chunk = chunks_.back();
  memory_ += chunk.text->size() - chunk.size;
  chunk.size = chunk.text->size();
  chunk.points += static_cast<std::uint32_t>(lines);
  chunk.has_unrepeatable |= has_unrepeatable;
  ledger_.produce(lines);
  if (chunk.points == 0) {
    erase(chunks_.size() - 1, Drop::kQueueFull);
    return false;
  }
  const bool full = chunk.sealed = chunk.size >= chunk_size();
  // A small chunk must not be given a large buffer, since it is counted by its size.
  busy_ = chunk.size >= chunk_size() / 8;
  if (spool_) advance_spool();
  enforce_queue_limit();
  return full;
}

bool Outbox::is_congested() const {
  return memory_ - history_ > std::min(kCongested, settings_.queue_limit / 2);
}

bool Outbox::is_ready(const Chunk& chunk) const {
  if (!chunk.text) return false;
  if (!chunk.has_unrepeatable || chunk.home == Chunk::Home::kMemory ||
      chunk.home == Chunk::Home::kEvicted) {
    return true;
  }
  // The disk must know that it may have been sent before it is, or a crash would repeat it.
  return chunk.home == Chunk::Home::kDisk && chunk.extent().end() <= cursor_.offered;
}

bool Outbox::can_offer() const {
  return !recovering_ && next_ < chunks_.size() && is_ready(chunks_[next_]);
}

void Outbox::skip_what_must_not_repeat() {
  while (can_offer() && offset_ < chunks_[next_].written) {
    const std::string_view text = chunks_[next_].text->view();
    const bool at_line_start = offset_ == 0 || text[offset_ - 1] == '\n';
    if (!at_line_start || !is_unrepeatable(text.substr(offset_))) return;
    offset_ = text.find('\n', offset_) + 1;
    if (offset_ == text.size()) step_past_chunk();
  }
}

std::vector<Outbox::Piece> Outbox::offer(std::size_t enough) {
  skip_what_must_not_repeat();
  std::vector<Piece> pieces;
  std::size_t size = 0;
  enough = std::min<std::size_t>(enough, settings_.queue_limit / 2);
  for (std::size_t index = next_;
       !recovering_ && index < chunks_.size() && (size < enough || size == 0); ++index) {
    Chunk& chunk = chunks_[index];
    const bool is_being_filtered = chunk.has_unrepeatable && chunk.written > 0;
    if (!is_ready(chunk) || (is_being_filtered && index != next_)) break;
    chunk.sealed = true;
    std::string_view text = chunk.text->view().substr(index == next_ ? offset_ : 0);
    const std::size_t stop = is_being_filtered ? text.find("\n!") : std::string_view::npos;
    const bool is_cut = stop != std::string_view::npos && offset_ + stop + 1 < chunk.written;
    pieces.push_back({chunk.text, is_cut ? text.substr(0, stop + 1) : text});
    size += text.size();
    if (is_cut) break;
  }
  offered_ = pieces.size();
  wanted_ = pieces.empty() && has_waiting();
  if (spool_ && wanted_) advance_spool();
  return pieces;
}

void Outbox::step_past_chunk() {
  chunks_[next_].time = loop_.now();
  history_ += chunks_[next_].cost();
  ++next_;
  offset_ = 0;
}

void Outbox::advance(std::size_t size, std::optional<Drop> why) {
  offered_ = 0;
  if (size > 0) last_progress_ = loop_.now();
  while (size > 0) {
    Chunk& chunk = chunks_[next_];
    const std::size_t step = std::min(size, chunk.size - offset_);
    offset_ += step;
    size -= step;
    // A line counts when its last byte is first written, however often it is sent again.
    const std::string_view text = chunk.text->view();
    const std::size_t whole = text.substr(0, offset_).rfind('\n') + 1;
    if (whole > chunk.written) {
      const auto points = whole == chunk.size
                              ? chunk.points - chunk.written_points
                              : static_cast<std::uint32_t>(std::ranges::count(
                                    text.substr(chunk.written, whole - chunk.written), '\n'));
      chunk.written = whole;
      chunk.written_points += points;
      why ? ledger_.drop(*why, points) : ledger_.send(points);
    }
    if (offset_ == chunk.size) step_past_chunk();
  }
  forget_history(loop_.now() - resend_);
  if (spool_) advance_spool();
}

void Outbox::forget_history(Instant before) {
  while (next_ > 0 && (chunks_.front().time <= before || history_ > kLargestHistory)) {
    erase(0, Drop::kQueueFull);
  }
}

void Outbox::broke(bool stalled) {
  if (resend_ == Duration::zero()) return restart_line();
  offered_ = 0;
  forget_history((stalled ? last_progress_ : loop_.now()) - resend_);
  next_ = offset_ = 0;
  history_ = 0;
  if (spool_) advance_spool();
}

void Outbox::hung_up(bool stalled) { stalled ? broke(true) : restart_line(); }

/// Takes all that was written for delivered, but for a torn line.
void Outbox::restart_line() {
  offered_ = 0;
  forget_history(Instant::max());
  if (chunks_.empty() || !chunks_.front().text) return;
  offset_ = chunks_.front().text->view().substr(0, offset_).rfind('\n') + 1;
}

std::size_t Outbox::first_droppable() const {
  return next_ + std::max<std::size_t>(offered_, offset_ > 0 ? 1 : 0);
}

void Outbox::erase(std::size_t index, Drop why) {
  Chunk& chunk = chunks_[index];
  ledger_.drop(why, chunk.points - chunk.written_points);
  if (index >= next_ && resend_ != Duration::zero()) {
    ledger_.refuse(Drop::kUnconfirmed, chunk.written_points);
  }
  memory_ -= chunk.cost();
  if (chunk.home == Chunk::Home::kDisk) disk_bytes_ -= chunk.extent().disk_size();
  if (index == next_) offset_ = 0;
  if (index < next_) {
    history_ -= chunk.cost();
    --next_;
  }
  if (chunk.text.use_count() == 1 && chunk.size >= chunk_size() / 8 &&
      spares_.size() < kMostSpares) {
    spares_.push_back(std::move(chunk.text));
  }
  chunks_.erase(chunks_.begin() + static_cast<std::ptrdiff_t>(index));
}

Bytes Outbox::memory_limit() const {
  return std::max(settings_.queue_limit, can_spool() ? kLeastBeforeSpool : 0);
}

void Outbox::enforce_queue_limit() {
  while (!lossless_ && memory_ - history_ > memory_limit()) {
    std::size_t oldest = std::max(first_droppable(), first_unsaved());
    while (oldest < chunks_.size() && chunks_[oldest].home != Chunk::Home::kMemory) ++oldest;
    if (oldest + 1 >= chunks_.size()) return;
    erase(oldest, Drop::kQueueFull);
  }
}

void Outbox::drop_all(Drop why) {
  offered_ = 0;
  while (!chunks_.empty()) erase(0, why);
}

void Outbox::give_up() {
  offered_ = 0;
  for (std::size_t index = chunks_.size(); index-- > 0;) {
    if (chunks_[index].home != Chunk::Home::kDisk) erase(index, Drop::kGivenUp);
  }
}

}  // namespace fifomux
