#include "daemon/inputs.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "config/resolve.hpp"
#include "daemon/abandoned.hpp"

namespace fifomux {
namespace {

constexpr std::chrono::milliseconds kRetryOpen{500};
constexpr std::chrono::milliseconds kReplaceHolder{100};
constexpr std::chrono::minutes kExpireSeriesEvery{10};

}  // namespace

Inputs::Inputs(Loop& loop, Sinks& sinks, Holder& holder, const Config& config,
               const InputPaths& paths)
    : loop_(loop),
      holder_(holder),
      config_(&config),
      paths_(&paths),
      shared_{loop, sinks, TakenNotes(holder.notes().directory(), loop.this_second())},
      zones_(loop, config.daemon),
      fifos_(shared_, zones_, holder, config, paths),
      files_(shared_, config, paths),
      followed_(shared_, zones_, config, paths,
                [this] { retry_timer_.set_no_later_than(loop_.now() + kRetryOpen); }),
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
  if (!paths_->has_fifos()) return;
  send_abandoned(holder_.notes(), shared_, *config_);
  auto scanner = std::make_shared<Scanner>(paths_->scan());
  scanner->scan();
  listings_ = scanner->listings();
  reconcile();
  discovery_ = discover(std::move(scanner));
}

std::unique_ptr<Discovery> Inputs::discovery_for(const InputPaths& paths) {
  return paths.has_fifos() ? discover(std::make_shared<Scanner>(paths.scan(), listings_)) : nullptr;
}

void Inputs::configure(const Config& config, const InputPaths& paths,
                       std::unique_ptr<Discovery> discovery) {
  discovery_ = std::move(discovery);
  listings_are_stale_ = paths.has_fifos();
  config_ = &config;
  paths_ = &paths;
  zones_.configure(config.daemon);
  fifos_.configure(config, paths);
  followed_.configure(config, paths);
  files_.configure(config, paths);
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
  admission::Usage usage = files_.usage();
  InputReport report = fifos_.reconcile(listings_, listings_are_stale_, usage);
  followed_.reconcile(listings_, fifos_.limits(), usage, report);
  host_input_unread_ = report.host_input_unread;
  if (holder_.is_missing()) {
    report.problems.insert(
        "the holder is gone and no other can be started, so tracers will not outlive this daemon; "
        "check the limits on processes, descriptors and memory");
  }
  if (report.needs_retry || holder_.is_missing()) retry_timer_.set_after(kRetryOpen);
  problems_.update(std::move(report.problems), loop_.now());
}

void Inputs::retry() {
  // A daemon that had our FIFOs locked may have gone since.
  shared_.taken.read(loop_.this_second());
  reconcile();
}

void Inputs::expire_series() {
  fifos_.expire_series();
  followed_.expire_series();
  if (paths_->has_fifos()) send_abandoned(holder_.notes(), shared_, *config_);
  shared_.taken.forget_past(loop_.this_second());
  expiry_timer_.set_after(kExpireSeriesEvery);
}

void Inputs::after_turn() {
  files_.close_ended();
  const bool closed_a_fifo = fifos_.after_turn();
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
  shared_.taken.save(loop_.this_second());
  before_destroying();
  failed_ = files_.any_failed();
  fifos_.clear();
  files_.clear();
  followed_.clear();
  return unsent;
}

bool Inputs::all_ended() const {
  return !paths_->has_fifos() && fifos_.size() == 0 && files_.all_ended();
}

std::vector<std::string> Inputs::unused_rules() const {
  UnusedRules rules(config_->rules);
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
