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

/// Posts batches to a Wavefront proxy or service. Lines leave the queue only when they are
/// answered.
///
/// The service takes points and distributions apart, so a stretch of the queue is posted in parts:
/// first its points, and then its distributions.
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
    if (!posted_.empty() && is_unrepeatable(posted_.front()->text)) settle(Drop::kInDoubt);
    give_back();
    outbox_.hung_up(false);
  }

  void pump() override {
    if (!posted_.empty() || rest_.active()) return;
    if (lines_.empty()) take_stretch();
    const bool distributions = std::ranges::all_of(
        lines_, [](const QueuedLine& line) { return line.settled || is_unrepeatable(line.text); });
    std::string body;
    for (QueuedLine& line : lines_) {
      if (line.settled || is_unrepeatable(line.text) != distributions) continue;
      if (!body.empty() && body.size() + line.text.size() > batch_limit_) break;
      body += line.text;
      posted_.push_back(&line);
    }
    posted_size_ = body.size();
    if (!body.empty()) {
      client_.post(address_ + (distributions ? "/report?f=histogram" : "/report?f=wavefront"), body,
                   !distributions);
    }
  }

 private:
  struct QueuedLine {
    std::string_view text;
    bool settled = false;
    std::optional<Drop> lost;
  };

  void take_stretch() {
    pieces_ = outbox_.offer(batch_limit_);
    for (const Outbox::Piece& piece : pieces_) {
      for (std::string_view rest = piece.text; !rest.empty();) lines_.push_back({take_line(rest)});
    }
  }

  void settle(std::optional<Drop> lost) {
    for (QueuedLine* line : std::exchange(posted_, {})) *line = {line->text, true, lost};
  }

  /// Tells the outbox what became of the lines up to the first that is unsettled.
  void give_back() {
    for (auto line = lines_.begin(); line != lines_.end() && line->settled;) {
      const std::optional<Drop> lost = line->lost;
      std::size_t size = 0;
      for (; line != lines_.end() && line->settled && line->lost == lost; ++line) {
        size += line->text.size();
      }
      lost ? outbox_.discard(size, *lost) : outbox_.wrote(size);
    }
    outbox_.wrote(0);
    lines_.clear();
    pieces_.clear();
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
    const bool distributions = is_unrepeatable(posted_.front()->text);
    if (reply.status >= 200 && reply.status < 300) {
      settle(std::nullopt);
      went_up();
      reset_back_off();
      batch_limit_ = std::min(batch_limit_ + batch_limit_ / 16 + 1, kLargestBatch);
    } else if (reply.status == 413 && posted_.size() > 1) {
      batch_limit_ = posted_size_ / 2;
    } else if (reply.status == 413 || reply.status == 400) {
      settle(Drop::kRejected);
    } else if (distributions && reply.status == 403) {
      // An account without histograms still takes the points that wait behind them.
      went_down(explain(reply));
      settle(Drop::kRejected);
    } else {
      went_down(explain(reply));
      const bool may_have_arrived =
          (reply.status == 0 && reply.request_sent) || reply.status == 502 || reply.status == 504;
      if (distributions && may_have_arrived) settle(Drop::kInDoubt);
      rest_.set_after(std::max(back_off(), reply.retry_after));
    }
    posted_.clear();
    if (std::ranges::is_partitioned(lines_, &QueuedLine::settled)) give_back();
  }

  std::string address_;
  HttpClient client_;
  Timer rest_;
  std::size_t batch_limit_ = kLargestBatch;
  std::vector<Outbox::Piece> pieces_;
  std::vector<QueuedLine> lines_;
  std::vector<QueuedLine*> posted_;
  std::size_t posted_size_ = 0;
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
