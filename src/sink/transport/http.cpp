#include "sink/transport/http.hpp"

#include <algorithm>
#include <list>
#include <utility>

namespace fifomux {
namespace {

// Some ten thousand lines, and a few milliseconds of gzip.
constexpr Bytes kLargestBatch = 512 * kKiB;

/// Posts batches, one at a time. Records leave the queue only when they are answered.
///
/// A stretch of the queue is posted in parts: first what may be repeated, and then the rest.
class HttpTransport final : public Transport {
 public:
  HttpTransport(Loop& loop, Queue& queue, Ledger& ledger)
      : Transport(loop, queue, ledger),
        client_(loop, [this](const HttpClient::Reply& reply) { answered(reply); }),
        timer_(loop, [this] {
          if (posted_ && client_.may_have_sent()) stalled(settings_.timeout);
        }) {}

  void configure(const HttpSettings& settings) {
    settings_ = settings;
    patience_ = settings.timeout;
  }

  void pump() override {
    if (posted_ || timer_.active()) return;
    if (stretch_.empty()) {
      for (Slice& slice : queue_.offer(batch_limit_)) stretch_.push_back({std::move(slice)});
    }
    if (!stretch_.empty()) post();
  }

  void hang_up(Rest rest) override {
    if (posted_ && posted_->repeat == Repeat::kNever && client_.may_have_sent()) {
      resolve(Fate::kDone, Drop::kInDoubt);
    }
    client_.cancel();
    posted_.reset();
    timer_.stop();
    // Otherwise the parts that were taken would count as lost with those before them.
    for (Part& part : stretch_) {
      if (rest == Rest::kLost && part.fate != Fate::kDone) {
        part = {part.slice, Fate::kDone, Drop::kGivenUp};
      }
    }
    settle_front();
    give_back();
  }

  [[nodiscard]] bool has_live_peer() const override {
    if (link_.state == Link::State::kConnecting) return client_.may_have_sent();
    return link_.state != Link::State::kDown;
  }

 private:
  using Verdict = HttpRule::Verdict;
  enum class Fate : std::uint8_t { kWaiting, kPosted, kDone };

  struct Part {
    Slice slice;
    Fate fate = Fate::kWaiting;
    std::optional<Drop> lost;
  };
  struct Request {
    Repeat repeat = Repeat::kHarmless;
    Instant began;
    Bytes size = 0;
    std::size_t records = 0;
  };

  [[nodiscard]] Duration longest_wait() const {
    return std::max(settings_.timeout, settings_.client.max_age);
  }

  void post() {
    const bool has_repeatable = std::ranges::any_of(stretch_, [](const Part& part) {
      return part.fate == Fate::kWaiting && part.slice.repeat() == Repeat::kHarmless;
    });
    Request request{has_repeatable ? Repeat::kHarmless : Repeat::kNever, loop_.now()};
    std::string body;
    for (auto part = stretch_.begin(); part != stretch_.end() && body.size() < batch_limit_;
         ++part) {
      if (part->fate != Fate::kWaiting || part->slice.repeat() != request.repeat) continue;
      const Records::Index count = std::max<Records::Index>(
          part->slice.count_within(batch_limit_ - body.size()), body.empty() ? 1 : 0);
      if (count == 0) break;
      if (count < part->slice.count()) part = stretch_.insert(part, {part->slice.take(count)});
      part->fate = Fate::kPosted;
      body += part->slice.bytes();
      request.records += count;
    }
    request.size = body.size();
    // To give up on what cannot be sent again would lose it.
    client_.post(settings_.client,
                 {has_repeatable ? settings_.url : settings_.url_for_unrepeatable, body,
                  request.repeat, settings_.timeout, has_repeatable ? patience_ : longest_wait()});
    posted_ = request;
    timer_.set_after(settings_.timeout);
  }

  /// Of the parts that were posted.
  void resolve(Fate fate, std::optional<Drop> lost = {}) {
    for (Part& part : stretch_) {
      if (part.fate == Fate::kPosted) part = {std::move(part.slice), fate, lost};
    }
    if (fate == Fate::kDone) queue_.note_progress(loop_.now());
  }

  void settle_front() {
    for (; !stretch_.empty() && stretch_.front().fate == Fate::kDone; stretch_.pop_front()) {
      queue_.settle(stretch_.front().slice.end_number(), stretch_.front().lost, loop_.now());
    }
  }

  void give_back() {
    stretch_.clear();
    queue_.take_back();
  }

  [[nodiscard]] HttpRule rule_for(const HttpClient::Reply& reply, Repeat repeat) const {
    if (reply.status == 0) return {0, 0, reply.may_have_sent ? Verdict::kUnknown : Verdict::kRetry};
    const auto found = std::ranges::find_if(settings_.rules, [&](const HttpRule& rule) {
      return rule.first_status <= reply.status && reply.status <= rule.last_status &&
             rule.only.value_or(repeat) == repeat;
    });
    return found != settings_.rules.end() ? *found : HttpRule{0, 0, Verdict::kRetry};
  }

  static std::string explain(const HttpClient::Reply& reply, const HttpRule& rule) {
    if (reply.status == 0) return reply.error;
    return fmt::format("HTTP {}{}{}", reply.status, rule.meaning.empty() ? "" : ": ", rule.meaning);
  }

  void reject(const HttpClient::Reply& reply) {
    ledger_.set_example(Drop::kRejected,
                        fmt::format("HTTP {} {}", reply.status, log::excerpt(reply.body_start)));
    resolve(Fate::kDone, Drop::kRejected);
  }

  void answered(const HttpClient::Reply& reply) {
    const Request request = *std::exchange(posted_, std::nullopt);
    timer_.stop();
    // A receiver that always needs longer than `timeout` must not get the same batch for ever.
    if (reply.may_have_sent) {
      const auto took = std::chrono::ceil<Duration>(loop_.now() - request.began);
      patience_ = std::clamp(2 * took, settings_.timeout, longest_wait());
    }
    const HttpRule rule = rule_for(reply, request.repeat);
    switch (rule.verdict) {
      case Verdict::kTaken:
        resolve(Fate::kDone);
        went_up();
        reset_back_off();
        batch_limit_ = std::min(batch_limit_ + batch_limit_ / 16 + 1, kLargestBatch);
        break;
      case Verdict::kTooLarge:
        request.records > 1 ? void(batch_limit_ = request.size / 2) : reject(reply);
        break;
      case Verdict::kRejected:
      case Verdict::kBarred:
        rule.verdict == Verdict::kBarred ? went_down(explain(reply, rule)) : went_up();
        reject(reply);
        break;
      case Verdict::kUnknown:
        if (request.repeat == Repeat::kNever) resolve(Fate::kDone, Drop::kInDoubt);
        [[fallthrough]];
      case Verdict::kRetry:
        if (reply.timed_out && reply.may_have_sent) {
          stalled(settings_.timeout);
        } else {
          went_down(explain(reply, rule));
        }
        timer_.set_after(std::max(back_off(), reply.retry_after));
    }
    resolve(Fate::kWaiting);
    settle_front();
    if (std::ranges::count(stretch_, Fate::kDone, &Part::fate) == 0) give_back();
  }

  HttpSettings settings_;
  HttpClient client_;
  Timer timer_;  // for the answer to a request, or for the rest before the next
  Bytes batch_limit_ = kLargestBatch;
  Duration patience_{};
  std::list<Part> stretch_;
  std::optional<Request> posted_;
};

}  // namespace

TransportMaker http_transport(HttpSettings settings) {
  HttpClient::require_library();
  return maker_of<HttpTransport>(std::move(settings));
}

}  // namespace fifomux
