#include "sink/transport/http.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "sink/transport/sieve.hpp"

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
    if (posted_ && client_.may_have_sent()) note_doubt(*posted_);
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
    RecordNumber first = 0;
    RecordNumber end = 0;
  };

  [[nodiscard]] Duration longest_wait() const {
    return std::max(settings_.timeout, settings_.client.max_age);
  }

  /// How many records of the slice go into a request that has `size` bytes so far.
  [[nodiscard]] Records::Index count_to_post(const Slice& slice, const Request& request,
                                             Bytes size) const {
    std::uint64_t count = std::min<std::uint64_t>(slice.count_within(batch_limit_ - size),
                                                  sieve_.most_records() - request.records);
    if (request.first < doubt_end_)
      count = std::min(count, doubt_end_ - std::min(slice.first_number(), doubt_end_));
    return std::max<Records::Index>(static_cast<Records::Index>(count), size == 0 ? 1 : 0);
  }

  /// A receiver that refuses old samples also refuses those that it has, so they are posted apart.
  void note_doubt(const Request& request) {
    if (settings_.time_of != nullptr) doubt_end_ = std::max(doubt_end_, request.end);
  }

  [[nodiscard]] WallTime newest_posted() const {
    WallTime newest;
    for (const Part& part : stretch_) {
      for (Slice rest = part.slice; part.fate == Fate::kPosted && rest.count() > 0;) {
        newest = std::max(newest, settings_.time_of(rest.take(1).bytes()));
      }
    }
    return newest;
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
      if (body.empty()) request.first = part->slice.first_number();
      const Records::Index count = count_to_post(part->slice, request, body.size());
      if (count == 0) break;
      if (count < part->slice.count()) part = stretch_.insert(part, {part->slice.take(count)});
      part->fate = Fate::kPosted;
      body += part->slice.bytes();
      request.records += count;
      request.end = part->slice.end_number();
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

  [[nodiscard]] Answer answer_in(const HttpClient::Reply& reply) const {
    constexpr std::size_t kMostQuoted = 256;
    Answer answer = settings_.read_answer != nullptr
                        ? settings_.read_answer(reply.status, reply.body)
                        : Answer{0, reply.status / 100 == 2 ? "" : reply.body};
    answer.words.resize(std::min(answer.words.find_last_not_of(" \r\n") + 1, kMostQuoted));
    return answer;
  }

  static std::string quote(long status, const Answer& answer) {
    return fmt::format("HTTP {} \"{}\"", status, answer.words);
  }

  static std::string explain(const HttpClient::Reply& reply, const Answer& answer,
                             const HttpRule& rule) {
    if (reply.status == 0) return reply.error;
    if (!rule.meaning.empty()) return fmt::format("HTTP {}: {}", reply.status, rule.meaning);
    return answer.words.empty() ? fmt::format("HTTP {}", reply.status)
                                : quote(reply.status, answer);
  }

  void reject(long status, const Answer& answer, Drop why = Drop::kRejected) {
    ledger_.set_example(why, quote(status, answer));
    resolve(Fate::kDone, why);
  }

  void accept(long status, const Answer& answer) {
    const std::uint64_t sent_before = ledger_.sent();
    resolve(Fate::kDone);
    settle_front();
    went_up();
    reset_back_off();
    sieve_.taken();
    batch_limit_ = std::min(batch_limit_ + batch_limit_ / 16 + 1, kLargestBatch);
    // What it counts includes the readings that are no points.
    if (const auto rejected = std::min(answer.rejected, ledger_.sent() - sent_before);
        rejected > 0) {
      ledger_.set_example(Drop::kRejected, quote(status, answer));
      ledger_.drop_after_all(Drop::kRejected, rejected);
    } else if (!answer.words.empty() && remarks_.add(1, loop_.now())) {
      log::warning("{}: the receiver takes the points, but remarks: {}", ledger_.name(),
                   quote(status, answer));
    }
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
    const Answer answer = answer_in(reply);
    switch (rule.verdict) {
      case Verdict::kTaken: accept(reply.status, answer); break;
      case Verdict::kTooLarge:
        request.records > 1 ? void(batch_limit_ = request.size / 2) : reject(reply.status, answer);
        break;
      case Verdict::kSifted:
        went_up();
        if (!sieve_.refused({request.first, request.records, newest_posted()})) break;
        reject(reply.status, answer,
               request.first < doubt_end_ ? Drop::kRepeatRefused : Drop::kRejected);
        break;
      case Verdict::kRejected:
        went_up();
        reject(reply.status, answer);
        break;
      case Verdict::kBarred:
        went_down(explain(reply, answer, rule));
        reject(reply.status, answer);
        // A wrong token must not empty a spool in a moment.
        if (!rule.only) timer_.set_after(back_off());
        break;
      case Verdict::kUnknown:
        note_doubt(request);
        if (request.repeat == Repeat::kNever) resolve(Fate::kDone, Drop::kInDoubt);
        [[fallthrough]];
      case Verdict::kRetry:
        if (reply.timed_out && reply.may_have_sent) {
          stalled(settings_.timeout);
        } else {
          went_down(explain(reply, answer, rule));
        }
        timer_.set_after(std::max(back_off(), reply.retry_after));
    }
    resolve(Fate::kWaiting);
    settle_front();
    if (std::ranges::count(stretch_, Fate::kDone, &Part::fate) == 0) give_back();
    if (!queue_.has_waiting()) sieve_ = {};
  }

  HttpSettings settings_;
  HttpClient client_;
  Timer timer_;  // for the answer to a request, or for the rest before the next
  Bytes batch_limit_ = kLargestBatch;
  Duration patience_{};
  std::list<Part> stretch_;
  std::optional<Request> posted_;
  Sieve sieve_;
  RecordNumber doubt_end_ = 0;  // of what may have been taken
  log::Tally remarks_;
};

}  // namespace

TransportMaker http_transport(HttpSettings settings) {
  HttpClient::require_library();
  require_library(settings.client.compression);
  return maker_of<HttpTransport>(std::move(settings));
}

}  // namespace fifomux
