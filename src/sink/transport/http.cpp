#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "base/words.hpp"
#include "os/worker.hpp"
#include "sink/credentials.hpp"
#include "sink/transport/batcher.hpp"
#include "sink/transport/http_client.hpp"
#include "sink/transport/transport.hpp"

namespace fifomux {
namespace {

// Some ten thousand lines, and a few milliseconds of gzip.
constexpr Bytes kLargestBatch = 512 * kKiB;

enum class Verdict : std::uint8_t {
  kTaken,
  kRefused,   // for the sake of some of the points, unless an empty request is refused too
  kTooLarge,  // likewise, if it is one record
  kFailed,    // it may be the points or the receiver
  kWait,      // it is not the points
  kUnknown,   // it may have been taken
};

Verdict verdict_of(const HttpClient::Reply& reply, Repeat repeat) {
  switch (reply.status) {
    case 0: return reply.may_have_sent ? Verdict::kUnknown : Verdict::kWait;
    case 400:
    case 409:
    case 422: return Verdict::kRefused;
    // A Wavefront account may take no distributions.
    case 403: return repeat == Repeat::kNever ? Verdict::kRefused : Verdict::kFailed;
    case 413: return Verdict::kTooLarge;
    case 401:
    case 404:
    case 405:
    case 406:
    case 407:
    case 408:
    case 429:
    case 503: return Verdict::kWait;
    case 502:
    case 504: return Verdict::kUnknown;
    default:
      if (reply.status >= 400) return Verdict::kFailed;
      return reply.status >= 300 || reply.is_web_page ? Verdict::kWait : Verdict::kTaken;
  }
}

/// Posts batches, one at a time. Records leave the queue only when they are answered.
class HttpTransport final : public Transport {
 public:
  HttpTransport(Loop& loop, Queue& queue, Ledger& ledger)
      : Transport(loop, queue, ledger),
        client_(
            HttpClient::open(loop, [this](const HttpClient::Reply& reply) { answered(reply); })),
        timer_(loop, [this] {
          if (is_posting_ && client_->may_have_sent()) stalled(settings_.timeout);
        }) {}

  void configure(const SinkPlan& plan) override {
    settings_ = std::get<HttpSettings>(plan.way);
    ++reloads_;
    request_timeout_ = settings_.timeout;
    batcher_.set_identify(settings_.identify);
  }

  void pump() override {
    if (is_posting_ || timer_.active() || (!refusal_ && !batcher_.prepare(batch_limit_))) return;
    is_posting_ = true;
    posted_at_ = loop_.now();
    const std::string body = refusal_ ? "" : batcher_.body();
    const bool can_repeat = posted_repeat() == Repeat::kHarmless;
    // A batch that cannot be repeated is lost at a timeout, so it gets the longest one.
    client_->post(settings_,
                  {body, posted_repeat(), can_repeat ? request_timeout_ : longest_wait()});
    timer_.set_after(settings_.timeout);
  }

  void hang_up(Unsent unsent) override {
    if (refusal_ || (is_posting_ && client_->may_have_sent())) batcher_.in_doubt(loop_.now());
    client_->cancel();
    is_posting_ = false;
    refusal_.reset();
    timer_.stop();
    batcher_.give_back(unsent == Unsent::kLost ? std::optional(Drop::kGivenUp) : std::nullopt,
                       loop_.now());
  }

  [[nodiscard]] bool has_live_peer() const override {
    if (link_.state == Link::State::kConnecting) return client_->may_have_sent();
    return link_.state != Link::State::kDown;
  }

 private:
  struct Refusal {
    Verdict verdict;
    std::string words;
  };

  [[nodiscard]] Repeat posted_repeat() const {
    return refusal_ ? Repeat::kHarmless : batcher_.repeat();
  }
  [[nodiscard]] Duration longest_wait() const {
    return std::max(settings_.timeout, settings_.max_age);
  }

  /// Beside the loop, since their files may be on a share that hangs.
  void read_credentials() {
    if (!settings_.credentials.has_files() || std::exchange(is_reading_, true)) return;
    reader_.run([this, settings = settings_, reloads = reloads_]() -> Worker::Report {
      std::optional<HttpHeaders> fresh;
      std::string fault = "the headers_file is empty";
      try {
        fresh = read_headers(settings);
      } catch (const SettingError& error) {
        fault = error.what();
      }
      return [this, fresh, fault, reloads] {
        is_reading_ = false;
        if (reloads != reloads_) return;
        // A pipe reads as empty the second time, and so does a file that is being rewritten.
        if (fresh && (!fresh->file_was_empty || settings_.headers.file_was_empty)) {
          settings_.headers = *fresh;
        } else if (unreadable_.add(1, loop_.now())) {
          log::warning("{}: {}; the old credentials stay", ledger_.name(), fault);
        }
      };
    });
  }

  [[nodiscard]] Answer answer_in(const HttpClient::Reply& reply, Verdict verdict) const {
    constexpr std::size_t kMostQuoted = 256;
    Answer answer = settings_.read_answer != nullptr && !reply.is_web_page
                        ? settings_.read_answer(reply.status, reply.body)
                        : Answer{0, verdict == Verdict::kTaken ? "" : reply.body};
    answer.message.resize(std::min(answer.message.find_last_not_of(" \r\n") + 1, kMostQuoted));
    return answer;
  }

  /// For an answer that is not about the points.
  [[nodiscard]] std::string_view remedy_for(long status) const {
    if (status / 100 == 2) return "that is a web page, such as a sign-in form; check the address";
    if (status / 100 == 3) return "the receiver redirects; give the sink that address";
    if (status == 400) return "it refuses even an empty request; check the URL's scheme and path";
    if (status == 401 || status == 403) return settings_.if_unauthorized;
    if (status == 404 || status == 405) return settings_.if_not_found;
    return status == 406 || status == 429 ? "the receiver asks for less" : "";
  }

  void accept(const Answer& answer, const std::string& words) {
    const std::uint64_t points = batcher_.taken(loop_.now());
    went_up();
    reset_back_off();
    has_taken_any_ = true;
    takes_empty_ &= batcher_.is_searching();
    batch_limit_ = std::min(batch_limit_ + batch_limit_ / 16 + 1, kLargestBatch);
    // The receiver's count includes the starts, repeats and ends of series, which are not points.
    if (const std::uint64_t rejected = std::min(answer.rejected, points); rejected > 0) {
      ledger_.set_example(Drop::kRejected, words);
      ledger_.drop_after_all(Drop::kRejected, rejected);
    } else if (!answer.message.empty() && remarks_.add(1, loop_.now())) {
      log::warning("{}: the receiver takes the points, but remarks: {}", ledger_.name(), words);
    }
  }

  void refused(const Refusal& refusal) {
    // The answers to its parts may say only that those have come before.
    if (!batcher_.is_searching()) {
      cause_ = refusal.words;
      if (refusals_.add(1, loop_.now())) {
        log::warning("{}: the receiver refuses a request: {}", ledger_.name(), cause_);
      }
      for (const Drop why : {Drop::kRejected, Drop::kRepeatRefused}) {
        ledger_.set_example(why, cause_);
      }
    }
    if (refusal.verdict == Verdict::kRefused && batcher_.halve()) return;
    takes_empty_ ? reject(refusal.verdict) : void(refusal_ = refusal);
  }

  void reject(Verdict verdict) {
    verdict == Verdict::kTooLarge ? batcher_.drop(Drop::kRejected, loop_.now())
                                  : batcher_.refused_alone(loop_.now());
    takes_empty_ &= batcher_.is_searching();
    if (!queue_.has_waiting() && !has_taken_any_) refuses_everything(cause_);
  }

  /// The receiver has taken an empty request. It may have mended just now, so the refused one is
  /// posted once more, unless that could count twice.
  void empty_taken(const Refusal& refusal) {
    takes_empty_ = true;
    const bool was_well = link_.state != Link::State::kDown;
    if (batcher_.repeat() == Repeat::kNever && was_well) reject(refusal.verdict);
  }

  /// Prometheus says so with a 500, which otherwise calls for patience. Returns whether it has.
  bool refused_native(const HttpClient::Reply& reply, const std::string& words) {
    if (!contains(reply.body, "native histograms are disabled")) return false;
    ledger_.set_example(Drop::kRejected,
                        words +
                            "; turn them on there (Prometheus has "
                            "--enable-feature=native-histograms), or remove histograms=native");
    if (!batcher_.drop_native(loop_.now())) return false;
    went_up();
    return true;
  }

  void try_later(const HttpClient::Reply& reply, const std::string& words) {
    takes_empty_ = false;
    const std::string_view remedy = remedy_for(reply.status);
    if (reply.timed_out && reply.may_have_sent) {
      stalled(settings_.timeout);
    } else if (reply.status == 0) {
      went_down(reply.error);
    } else {
      went_down(fmt::format("{}{}{}", words, remedy.empty() ? "" : ": ", remedy));
      read_credentials();
    }
    timer_.set_after(std::max(back_off(), reply.retry_after));
  }

  void answered(const HttpClient::Reply& reply) {
    is_posting_ = false;
    timer_.stop();
    // A receiver that always needs longer than `timeout` must not get the same batch for ever.
    if (reply.may_have_sent) {
      const auto took = std::chrono::ceil<Duration>(loop_.now() - posted_at_);
      request_timeout_ = std::clamp(2 * took, settings_.timeout, longest_wait());
    }
    const Verdict verdict = verdict_of(reply, posted_repeat());
    const Answer answer = answer_in(reply, verdict);
    const std::string words = answer.message.empty()
                                  ? fmt::format("HTTP {}", reply.status)
                                  : fmt::format("HTTP {} \"{}\"", reply.status, answer.message);
    if (refusal_) {
      if (reply.status == 0 || verdict == Verdict::kUnknown) return try_later(reply, words);
      const Refusal refusal = *std::exchange(refusal_, std::nullopt);
      if (verdict == Verdict::kTaken) return empty_taken(refusal);
      // Some receiver may refuse only what is empty. Then others will be taken.
      if (verdict == Verdict::kRefused && batcher_.failed(loop_.now())) return;
      return try_later(reply, words);
    }
    switch (verdict) {
      case Verdict::kTaken: accept(answer, words); break;
      case Verdict::kTooLarge:
        if (const Bytes size = batcher_.body().size(); batcher_.too_large()) {
          batch_limit_ = size / 2;
          break;
        }
        [[fallthrough]];
      case Verdict::kRefused: refused({verdict, words}); break;
      case Verdict::kFailed:
        if (refused_native(reply, words)) break;
        ledger_.set_example(Drop::kRejected, words);
        batcher_.failed(loop_.now()) ? went_up() : try_later(reply, words);
        break;
      case Verdict::kUnknown: batcher_.in_doubt(loop_.now()); [[fallthrough]];
      case Verdict::kWait: try_later(reply, words);
    }
    has_taken_any_ &= queue_.has_waiting();
  }

  HttpSettings settings_;
  std::unique_ptr<HttpClient> client_;
  Timer timer_;  // for the answer to a request, or for the pause before the next
  Bytes batch_limit_ = kLargestBatch;
  Duration request_timeout_{};
  Batcher batcher_{queue_};
  bool is_posting_ = false;
  Instant posted_at_;
  /// Nothing is dropped until an empty request has shown that the answer is about the points. While
  /// there is a refusal_, that request is the one to post.
  std::optional<Refusal> refusal_;
  bool takes_empty_ = false;    // which is believed for the length of one search
  std::string cause_;           // the first answer to the last batch that was refused
  bool has_taken_any_ = false;  // since the queue was last empty
  Tally refusals_;
  Tally remarks_;
  Tally unreadable_;
  Worker reader_{loop_, Worker::Order::kAny};  // which has no thread until its first job
  bool is_reading_ = false;
  unsigned reloads_ = 0;
};

}  // namespace

std::unique_ptr<Transport> http_transport(Loop& loop, Queue& queue, Ledger& ledger) {
  return std::make_unique<HttpTransport>(loop, queue, ledger);
}

}  // namespace fifomux
