#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "os/fd.hpp"
#include "sink/http_client.hpp"
#include "sink/transport.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// Some ten thousand points, and a few milliseconds of gzip.
constexpr std::size_t kLargestBatch = 512 * kKiB;

/// Posts batches to a Wavefront proxy or service. One leaves the queue only when it is answered.
class WavefrontHttp final : public Transport {
 public:
  WavefrontHttp(Loop& loop, Outbox& outbox, const HttpSettings& settings)
      : Transport(outbox),
        address_(settings.address),
        client_(loop, settings, [this](const HttpClient::Reply& reply) { answered(reply); }),
        rest_(loop, [this] { pump(); }) {
    outbox_.set_resend({});
  }

  ~WavefrontHttp() override {
    if (in_flight_ > 0 && distributions_) outbox_.discard(in_flight_, Drop::kInDoubt);
    outbox_.hung_up(false);
  }

  void pump() override {
    if (in_flight_ > 0 || rest_.active()) return;
    const std::string batch = next_batch();
    in_flight_ = batch.size();
    single_line_ = batch.find('\n') + 1 == batch.size();
    if (in_flight_ > 0)
      client_.post(address_ + "/report?f=" + (distributions_ ? "histogram" : "wavefront"), batch);
  }

 private:
  /// Whole lines of one kind, since the service takes points and distributions apart.
  std::string next_batch() {
    std::string batch;
    for (const Outbox::Piece& piece : outbox_.offer(batch_limit_)) {
      for (std::string_view rest = piece.text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n') + 1);
        if (batch.empty()) {
          distributions_ = is_unrepeatable(line);
        } else if (is_unrepeatable(line) != distributions_ ||
                   batch.size() + line.size() > batch_limit_) {
          return batch;
        }
        batch += line;
        rest.remove_prefix(line.size());
      }
    }
    return batch;
  }

  static std::string explain(const HttpClient::Reply& reply) {
    switch (reply.status) {
      case 0: return reply.error;
      case 401:
        return "HTTP 401: the token is missing or wrong; check token_file or WAVEFRONT_TOKEN, and "
               "reload";
      case 403:
        return "HTTP 403: the token lacks the permission to ingest, or the account does not take "
               "this kind of data";
      case 406:
      case 429: return fmt::format("HTTP {}: the receiver asks for less", reply.status);
      default: return fmt::format("HTTP {}", reply.status);
    }
  }

  void answered(const HttpClient::Reply& reply) {
    const std::size_t size = std::exchange(in_flight_, 0);
    if (reply.status >= 200 && reply.status < 300) {
      outbox_.wrote(size);
      went_up();
      reset_back_off();
      batch_limit_ = std::min(batch_limit_ + batch_limit_ / 16 + 1, kLargestBatch);
      return;
    }
    if (reply.status == 413 && !single_line_) {
      batch_limit_ = size / 2;
      return outbox_.wrote(0);
    }
    if (reply.status == 413 || reply.status == 400) return outbox_.discard(size, Drop::kRejected);

    went_down(explain(reply));
    const bool may_have_arrived =
        (reply.status == 0 && reply.request_sent) || reply.status == 502 || reply.status == 504;
    if (distributions_ && may_have_arrived) {
      outbox_.discard(size, Drop::kInDoubt);
    } else if (distributions_ && reply.status == 403) {
      // An account without histograms still takes the points that wait behind them.
      return outbox_.discard(size, Drop::kRejected);
    } else {
      outbox_.wrote(0);
    }
    rest_.set_after(std::max(back_off(), reply.retry_after));
  }

  std::string address_;
  HttpClient client_;
  Timer rest_;
  std::size_t batch_limit_ = kLargestBatch;
  std::size_t in_flight_ = 0;
  bool distributions_ = false;
  bool single_line_ = false;
};

std::string read_token(const std::optional<std::string>& path) {
  std::string token;
  if (path) {
    const Fd file(::open(path->c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file || !read_all(file.get(), token)) {
      throw SettingError(fmt::format("cannot read the token_file {}: {}", *path, error_text()));
    }
  } else if (const char* value = std::getenv("WAVEFRONT_TOKEN")) {
    token = value;
  }
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  if ((path && token.empty()) ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw SettingError(path.value_or("WAVEFRONT_TOKEN") + " must hold the token, and nothing else");
  }
  return token;
}

}  // namespace

HttpSettings::HttpSettings(SinkUrl& url, bool secure)
    : endpoint(url.endpoint(secure ? "443" : "2878")),
      address((secure ? "https://" : "http://") + endpoint.text()),
      token(read_token(url.take("token_file"))),
      ca_file(url.take("ca_file").value_or("")),
      timeout(url.take_duration("timeout", 20s)),
      max_age(url.take_duration("max_age", 4min)) {
  if (!ca_file.empty() && ::access(ca_file.c_str(), R_OK) != 0) {
    throw SettingError(fmt::format("cannot read the ca_file {}: {}", ca_file, error_text()));
  }
}

MakeTransport wavefront_http_transport(HttpSettings settings) {
  HttpClient::require_library();
  return [settings = std::move(settings)](Loop& loop, Outbox& outbox) {
    return std::make_unique<WavefrontHttp>(loop, outbox, settings);
  };
}

}  // namespace fifomux
