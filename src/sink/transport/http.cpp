#include "sink/transport/http.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "sink/transport/bad_record_finder.hpp"
#include "sink/transport/batcher.hpp"

namespace fifomux {
namespace {

// Some ten thousand lines, and a few milliseconds of gzip.
constexpr Bytes kLargestBatch = 512 * kKiB;

/// Posts batches, one at a time. Records leave the queue only when they are answered.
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
    request_timeout_ = settings.timeout;
    finder_.set_identify(settings.identify);
  }

  void pump() override {
    if (posted_ || timer_.active()) return;
    if (batcher_.empty()) {
      batcher_.take_offer(batch_limit_);
      finder_.set_suspects_apart();
    }
    if (!batcher_.empty()) post();
  }

  void hang_up(Unsent unsent) override {
    if (posted_ && client_.may_have_sent()) note_in_doubt(*posted_);
    client_.cancel();
    posted_.reset();
    timer_.stop();
    batcher_.give_back(unsent == Unsent::kLost ? std::optional(Drop::kGivenUp) : std::nullopt,
                       loop_.now());
  }

  [[nodiscard]] bool has_live_peer() const override {
    if (link_.state == Link::State::kConnecting) return client_.may_have_sent();
    return link_.state != Link::State::kDown;
  }

 private:
  using Verdict = HttpRule::Verdict;
  using Batch = Batcher::Batch;
  using Lane = Batcher::Lane;

  static Repeat repeat_of(const Batch& batch) {
    return batch.lane == Lane::kUnrepeatable ? Repeat::kNever : Repeat::kHarmless;
  }
  [[nodiscard]] Duration longest_wait() const {
    return std::max(settings_.timeout, settings_.client.max_age);
  }

  void post() {
    std::string body;
    posted_ = batcher_.post({batch_limit_, finder_.most_records(), in_doubt_end_}, body);
    posted_at_ = loop_.now();
    const bool can_repeat = repeat_of(*posted_) == Repeat::kHarmless;
    // A batch that cannot be repeated is lost at a timeout, so it gets the longest one.
    client_.post(settings_.client, {can_repeat ? settings_.url : settings_.url_for_unrepeatable,
                                    body, repeat_of(*posted_), settings_.timeout,
                                    can_repeat ? request_timeout_ : longest_wait()});
    timer_.set_after(settings_.timeout);
  }

  /// For a batch that may or may not have been taken.
  void note_in_doubt(const Batch& batch) {
    if (repeat_of(batch) == Repeat::kNever) batcher_.finish_posted(Drop::kInDoubt, loop_.now());
    // A receiver that refuses old samples also refuses those that it has already. So the repeat
    // must not share a request with new records.
    if (settings_.identify != nullptr) in_doubt_end_ = std::max(in_doubt_end_, batch.end);
  }

  [[nodiscard]] HttpRule rule_for(const HttpClient::Reply& reply, Repeat repeat) const {
    if (reply.status == 0) return {0, 0, reply.may_have_sent ? Verdict::kUnknown : Verdict::kRetry};
    const auto found = std::ranges::find_if(settings_.rules, [&](const HttpRule& rule) {
      return rule.first_status <= reply.status && reply.status <= rule.last_status &&
             rule.only.value_or(repeat) == repeat;
    });
    return found != settings_.rules.end() ? *found : HttpRule{0, 0, Verdict::kRetry};
  }

  [[nodiscard]] Answer answer_in(const HttpClient::Reply& reply) const {
    constexpr std::size_t kMostQuoted = 256;
    Answer answer = settings_.read_answer != nullptr
                        ? settings_.read_answer(reply.status, reply.body)
                        : Answer{0, reply.status / 100 == 2 ? "" : reply.body};
    answer.message.resize(std::min(answer.message.find_last_not_of(" \r\n") + 1, kMostQuoted));
    return answer;
  }

  static std::string quote(long status, const Answer& answer) {
    return fmt::format("HTTP {} \"{}\"", status, answer.message);
  }

  static std::string explain(const HttpClient::Reply& reply, const Answer& answer,
                             const HttpRule& rule) {
    if (reply.status == 0) return reply.error;
    if (!rule.meaning.empty()) return fmt::format("HTTP {}: {}", reply.status, rule.meaning);
    return answer.message.empty() ? fmt::format("HTTP {}", reply.status)
                                  : quote(reply.status, answer);
  }

  void remark(std::string_view what, long status, const Answer& answer) {
    if (!remarks_.add(1, loop_.now())) return;
    log::warning("{}: the receiver {}: {}", ledger_.name(), what, quote(status, answer));
  }

  void reject(long status, const Answer& answer, std::string_view remedy = {},
              Drop why = Drop::kRejected) {
    ledger_.set_example(
        why, fmt::format("{}{}{}", quote(status, answer), remedy.empty() ? "" : "; ", remedy));
    if (batcher_.finish_posted(why, loop_.now()) == 0 && why == Drop::kRejected) {
      remark("refuses a repeated sample or a staleness marker", status, answer);
    }
  }

  void bisect(const Batch& batch, long status, const Answer& answer, std::string_view remedy) {
    const bool is_repeat = batch.first < in_doubt_end_;
    if (!finder_.refused(batch, is_repeat)) return;
    is_repeat ? reject(status, answer, {}, Drop::kRepeatRefused) : reject(status, answer, remedy);
  }

  void accept(const Batch& batch, long status, const Answer& answer) {
    finder_.taken(batch);
    const std::uint64_t points = batcher_.finish_posted(std::nullopt, loop_.now());
    went_up();
    reset_back_off();
    has_taken_any_ = true;
    batch_limit_ = std::min(batch_limit_ + batch_limit_ / 16 + 1, kLargestBatch);
    // The receiver's count includes the starts, repeats and ends of series, which are not points.
    if (const std::uint64_t rejected = std::min(answer.rejected, points); rejected > 0) {
      ledger_.set_example(Drop::kRejected, quote(status, answer));
      ledger_.drop_after_all(Drop::kRejected, rejected);
    } else if (!answer.message.empty()) {
      remark("takes the points, but remarks", status, answer);
    }
  }

  void answered(const HttpClient::Reply& reply) {
    const Batch batch = *std::exchange(posted_, std::nullopt);
    timer_.stop();
    // A receiver that always needs longer than `timeout` must not get the same batch for ever.
    if (reply.may_have_sent) {
      const auto took = std::chrono::ceil<Duration>(loop_.now() - posted_at_);
      request_timeout_ = std::clamp(2 * took, settings_.timeout, longest_wait());
    }
    const HttpRule rule = rule_for(reply, repeat_of(batch));
    const Answer answer = answer_in(reply);
    switch (rule.verdict) {
      case Verdict::kTaken: accept(batch, reply.status, answer); break;
      case Verdict::kTooLarge:
        batch.records > 1 ? void(batch_limit_ = batch.size / 2) : reject(reply.status, answer);
        break;
      case Verdict::kBisect: bisect(batch, reply.status, answer, rule.meaning); break;
      case Verdict::kDropMaybeDown: reject(reply.status, answer, rule.meaning); break;
      case Verdict::kDropStayUp:
        went_up();
        reject(reply.status, answer);
        break;
      case Verdict::kDropGoDown:
        refuses_everything(explain(reply, answer, rule));
        reject(reply.status, answer);
        // A wrong token must not empty a spool in a moment.
        if (!rule.only) timer_.set_after(back_off());
        break;
      case Verdict::kUnknown: note_in_doubt(batch); [[fallthrough]];
      case Verdict::kRetry:
        if (reply.timed_out && reply.may_have_sent) {
          stalled(settings_.timeout);
        } else {
          went_down(explain(reply, answer, rule));
        }
        timer_.set_after(std::max(back_off(), reply.retry_after));
    }
    batcher_.end_request();
    if (queue_.has_waiting()) return;
    finder_.end_search();
    const bool is_refusal =
        rule.verdict == Verdict::kBisect || rule.verdict == Verdict::kDropMaybeDown;
    if (!std::exchange(has_taken_any_, false) && is_refusal) {
      refuses_everything(quote(reply.status, answer));
    }
  }

  HttpSettings settings_;
  HttpClient client_;
  Timer timer_;  // for the answer to a request, or for the pause before the next
  Bytes batch_limit_ = kLargestBatch;
  Duration request_timeout_{};
  Batcher batcher_{queue_};
  BadRecordFinder finder_{batcher_};
  std::optional<Batch> posted_;
  Instant posted_at_;
  RecordNumber in_doubt_end_ = 0;  // the end of what may have been taken
  bool has_taken_any_ = false;     // since the queue was last empty
  log::Tally remarks_;
};

}  // namespace

TransportMaker http_transport(HttpSettings settings) {
  HttpClient::require_library();
  require_library(settings.client.compression);
  return maker_of<HttpTransport>(std::move(settings));
}

}  // namespace fifomux
