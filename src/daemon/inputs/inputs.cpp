#include "daemon/inputs/inputs.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "config/resolve.hpp"
#include "daemon/inputs/abandoned.hpp"
#include "os/log.hpp"
#include "os/process.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kRetryOpen{500};
constexpr std::chrono::milliseconds kReplaceHolder{100};
constexpr std::chrono::minutes kExpireSeriesEvery{10};

}  // namespace

Inputs::Inputs(Loop& loop, Sinks& sinks, Holder& holder, const InputPaths& paths)
    : loop_(loop),
      holder_(holder),
      descriptor_limit_(raise_descriptor_limit()),
      context_(loop, sinks, holder.store(), paths),
      fifos_(context_, holder),
      files_(context_),
      followed_(context_, [this] { retry_timer_.set_no_later_than(loop_.now() + kRetryOpen); }),
      retry_timer_(
          loop, [this] { retry(); }, Pace::kBatched),
      expiry_timer_(
          loop, [this] { expire_series(); }, Pace::kBatched),
      holder_watch_(loop, [this](short) {
        holder_watch_.stop();
        // Not at once, or a holder that cannot live would keep the loop busy.
        retry_timer_.set_no_later_than(loop_.now() + kReplaceHolder);
      }) {}

void Inputs::start() {
  expiry_timer_.set_after(kExpireSeriesEvery);
  if (!context_.paths().has_fifos()) return;
  context_.taken.suspect_predecessor(loop_.this_millisecond());
  send_abandoned(context_, context_.config());
  auto scanner = std::make_shared<Scanner>(context_.paths().scan());
  scanner->scan();
  listings_ = scanner->listings();
  reconcile();
  send_put_off(context_, context_.config());
  discovery_ = discover(std::move(scanner));
}

std::unique_ptr<Discovery> Inputs::discovery_for(const InputPaths& paths) {
  return paths.has_fifos() ? discover(std::make_shared<Scanner>(paths.scan(), listings_)) : nullptr;
}

void Inputs::configure(const InputPaths& paths, std::unique_ptr<Discovery> discovery) {
  discovery_ = std::move(discovery);
  listings_are_stale_ = paths.has_fifos();
  context_.configure(paths);
  fifos_.reconfigure();
  followed_.reconfigure();
  files_.reconfigure();
  reconcile();
}

std::unique_ptr<Discovery> Inputs::discover(std::shared_ptr<Scanner> scanner) {
  return std::make_unique<Discovery>(loop_, std::move(scanner), [this](const Listings& listings) {
    listings_ = listings;
    listings_are_stale_ = false;
    reconcile();
  });
}

void Inputs::reconcile() {
  holder_watch_.stop();
  fifos_.replace_holder_if_gone();
  if (holder_.socket() >= 0) holder_watch_.set(holder_.socket(), POLLIN);
  InputPass pass{
      new_round(context_.config().daemon, descriptor_limit_, listings_.size() + fifos_.size())};
  for (const auto& listing : listings_) {
    pass.problems.insert(listing->problems.begin(), listing->problems.end());
  }
  files_.claim(pass.round);
  fifos_.reconcile(listings_, listings_are_stale_, pass);
  followed_.reconcile(listings_, pass);
  host_input_unread_ = pass.host_input_unread;
  if (holder_.is_missing()) {
    pass.problems.insert(
        "the holder is gone and no other can be started, so tracers will not outlive this daemon; "
        "check the limits on processes, descriptors and memory");
  }
  if (pass.needs_retry || holder_.is_missing()) retry_timer_.set_after(kRetryOpen);
  set_problems(std::move(pass.problems));
}

/// Each is logged once, when it appears.
void Inputs::set_problems(std::set<std::string> problems) {
  // A zone can make new problems without end, so the log is rate-limited.
  constexpr std::size_t kMostPerMinute = 100;
  const Instant now = loop_.now();
  if (now >= minute_ends_) {
    minute_ends_ = now + std::chrono::minutes(1);
    new_this_minute_ = 0;
  }
  for (const std::string& problem : problems) {
    if (problems_.contains(problem)) continue;
    if (++new_this_minute_ <= kMostPerMinute) {
      log::warning("{}", problem);
    } else if (unlogged_problems_.add(1, now)) {
      log::warning("too many problems with inputs to log; fifomux --check lists them");
    }
  }
  problems_ = std::move(problems);
}

void Inputs::retry() {
  // A daemon that had our FIFOs locked may have gone since.
  context_.taken.read(loop_.this_second());
  reconcile();
}

/// Lets the streams that are silent forget their old series, and sends what others have left.
void Inputs::expire_series() {
  std::vector<NamedStream> lasting;
  fifos_.append_streams(lasting);
  followed_.append_streams(lasting);
  for (const NamedStream& input : lasting) input.stream->advance();
  if (context_.paths().has_fifos()) {
    send_abandoned(context_, context_.config());
    send_put_off(context_, context_.config());
  }
  context_.taken.forget_past(loop_.this_second());
  expiry_timer_.set_after(kExpireSeriesEvery);
}

void Inputs::after_turn() {
  files_.close_ended();
  const bool closed_a_fifo = fifos_.after_turn();
  expiry_timer_.set_no_later_than(std::exchange(context_.put_off_until, Instant::max()));
  // Closing a FIFO may have made room for one that was refused.
  if (closed_a_fifo && !problems().empty()) retry_timer_.set_no_later_than(loop_.now());
}

std::size_t Inputs::close(const std::function<void()>& before_destroying) {
  discovery_.reset();
  retry_timer_.stop();
  holder_watch_.stop();
  fifos_.replace_holder_if_gone();
  const std::size_t unsent = fifos_.close_streams();
  files_.close_streams();
  followed_.close_streams();
  context_.taken.save(loop_.this_second());
  before_destroying();
  failed_ = files_.any_failed();
  fifos_.clear();
  files_.clear();
  followed_.clear();
  return unsent;
}

bool Inputs::all_ended() const {
  return !context_.paths().has_fifos() && fifos_.size() == 0 && files_.all_ended();
}

std::vector<std::string> Inputs::unused_rules() const {
  UnusedRules rules(context_.config().rules);
  for (const NamedStream& input : streams()) {
    const Pipeline& pipeline = input.stream->pipeline();
    rules.see_input(pipeline.settings().matched_name, input.zone, [&](const std::string& glob) {
      return pipeline.blocks() == 0 || pipeline.has_name(glob);
    });
  }
  return rules.warnings();
}

std::vector<NamedStream> Inputs::streams() const {
  std::vector<NamedStream> named;
  files_.append_streams(named);
  fifos_.append_streams(named);
  followed_.append_streams(named);
  // Of two with one name, the one that is sent comes first.
  std::ranges::sort(named, {}, [](const NamedStream& each) {
    return std::tie(each.name, each.stream->pipeline().refusal());
  });
  return named;
}

}  // namespace fifomux
