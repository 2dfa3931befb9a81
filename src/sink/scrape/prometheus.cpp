#include <algorithm>
#include <array>
#include <functional>
#include <list>

#include "os/socket.hpp"
#include "sink/compression.hpp"
#include "sink/schemes.hpp"
#include "sink/scrape/exposition.hpp"
#include "sink/scrape/http_request.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// A scrape is written this much at a time, with the FIFOs served in between.
constexpr std::size_t kScrapeStep = 64 * kKiB;

struct PrometheusSettings {
  SinkUrl::Endpoint endpoint;
  StoreSettings store;
  Duration timeout;
  std::size_t clients;
  Exposition::Start start;
};

/// One request and its answer; then the connection closes.
class Scrape {
 public:
  Scrape(Loop& loop, Fd socket, Exposition& exposition, Duration timeout)
      : loop_(loop),
        exposition_(exposition),
        socket_(std::move(socket)),
        watch_(loop, [this](short) { state_ == State::kAnswering ? write() : read(); }),
        timer_(loop, [this] { close(); }) {
    watch_.set(socket_.get(), POLLIN);
    timer_.set_after(timeout);
  }

  [[nodiscard]] bool is_over() const { return !socket_; }
  [[nodiscard]] bool is_answering() const { return state_ == State::kAnswering; }

 private:
  enum class State : std::uint8_t { kAsking, kAnswering, kAnswered };

  void close() {
    watch_.stop();
    socket_.reset();
  }

  void read() {
    std::array<char, HttpRequest::kMaxSize> bytes;
    const ssize_t size = ::read(socket_.get(), bytes.data(), bytes.size());
    if (size < 0 && would_block()) return;
    if (size <= 0) return close();
    if (state_ == State::kAnswered) return;
    request_.append(bytes.data(), static_cast<std::size_t>(size));
    const HttpRequest request = HttpRequest::parse(request_);
    if (request.state == HttpRequest::State::kIncomplete) return;
    answer(request);
    state_ = State::kAnswering;
    watch_.set(socket_.get(), POLLOUT);
  }

  static std::string_view refusal(const HttpRequest& request) {
    if (request.state == HttpRequest::State::kTooLarge) {
      return "431 Request Header Fields Too Large";
    }
    if (request.state == HttpRequest::State::kMalformed) return "400 Bad Request";
    if (request.method != "GET" && request.method != "HEAD") return "405 Method Not Allowed";
    return request.path == "/metrics" ? "" : "404 Not Found";
  }

  void answer(const HttpRequest& request) {
    const std::string_view status = refusal(request);
    std::string body = status.empty() ? "" : "GET /metrics is all there is.\n";
    progress_.is_recorded = request.method == "GET";
    more_ = status.empty() && exposition_.write(progress_, kScrapeStep, loop_.now(), body);
    chunked_ = more_ && request.takes_chunks;
    if (status.empty() && request.takes_gzip && Gzip::is_available()) gzip_.emplace();
    pack(body);
    out_ = fmt::format(
        "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: "
        "close\r\n{}{}\r\n",
        status.empty() ? "200 OK" : status, gzip_ ? "Content-Encoding: gzip\r\n" : "",
        chunked_ ? "Transfer-Encoding: chunked\r\n"
        : more_  ? ""
                 : fmt::format("Content-Length: {}\r\n", body.size()));
    if (request.method == "HEAD") {
      more_ = false;
    } else {
      add_body(body);
    }
  }

  void pack(std::string& body) {
    if (gzip_) body = gzip_->add(body, more_ ? Gzip::Last::kNo : Gzip::Last::kYes);
  }

  void add_body(const std::string& body) {
    if (!chunked_) {
      out_ += body;
      return;
    }
    if (!body.empty()) out_ += fmt::format("{:x}\r\n{}\r\n", body.size(), body);
    if (!more_) out_ += "0\r\n\r\n";
  }

  void write() {
    if (out_.empty()) {
      std::string body;
      more_ = exposition_.write(progress_, kScrapeStep, loop_.now(), body);
      pack(body);
      add_body(body);
    }
    const ssize_t size = ::send(socket_.get(), out_.data(), out_.size(), 0);
    if (size < 0 && !would_block()) return close();
    out_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    if (!out_.empty() || more_) return;
    // Closing with some of the request unread would reset the connection, and lose the answer.
    ::shutdown(socket_.get(), SHUT_WR);
    state_ = State::kAnswered;
    watch_.set(socket_.get(), POLLIN);
  }

  Loop& loop_;
  Exposition& exposition_;
  Fd socket_;
  Watch watch_;
  Timer timer_;
  State state_ = State::kAsking;
  std::string request_;
  std::string out_;
  Exposition::Progress progress_;
  std::optional<Gzip> gzip_;
  bool more_ = false;
  bool chunked_ = false;
};

Fd listen_at(const SinkUrl::Endpoint& endpoint) {
  const Resolution found = resolve(endpoint.host, endpoint.port);
  for (const Address& address : found.addresses) {
    if (Fd socket = listen_on(address)) return socket;
  }
  throw std::runtime_error(
      fmt::format("prometheus://{}: cannot listen: {}; choose another address or port",
                  endpoint.text(), found.addresses.empty() ? found.error : error_text()));
}

class PrometheusSink final : public Sink, private PointReceiver {
 public:
  PrometheusSink(Loop& loop, const std::string& name, PrometheusSettings settings)
      : loop_(loop),
        settings_(std::move(settings)),
        ledger_(name),
        exposition_(ledger_, settings_.store, settings_.start),
        acceptor_(loop, listen_at(settings_.endpoint),
                  [this](Fd socket) { admit(std::move(socket)); }),
        expiry_(loop, [this] { expire(); }) {
    expire();
  }

  void configure(const PrometheusSettings& settings) {
    settings_ = settings;
    exposition_.configure(settings.store, settings.start);
    expiry_.set_no_later_than(loop_.now() + settings.store.expire / 4);
  }

  PointReceiver& receiver() override { return *this; }
  [[nodiscard]] Ledger& ledger() override { return ledger_; }
  [[nodiscard]] const Ledger& ledger() const override { return ledger_; }
  [[nodiscard]] const Link& link() const override { return link_; }

 private:
  void send(const ClosedWindow& window, std::span<const Point> points) override {
    exposition_.store().add(window, points, {loop_.this_millisecond(), loop_.now()});
  }
  void end_window() override { exposition_.store().end_window(loop_.now()); }
  void forget(const ClosedWindow& window, std::span<const SeriesId> series) override {
    exposition_.store().forget(window.catalog(), series);
  }

  void admit(Fd socket) {
    scrapes_.remove_if(std::mem_fn(&Scrape::is_over));
    if (scrapes_.size() >= settings_.clients) {
      // The oldest gives way, so that idle connections cannot lock Prometheus out.
      const auto idle = std::ranges::find_if_not(scrapes_, &Scrape::is_answering);
      scrapes_.erase(idle != scrapes_.end() ? idle : scrapes_.begin());
    }
    scrapes_.emplace_back(loop_, std::move(socket), exposition_, settings_.timeout);
  }

  void expire() {
    expiry_.set_after(exposition_.expire(loop_.now()) ? 1ms : settings_.store.expire / 4);
  }

  Loop& loop_;
  PrometheusSettings settings_;
  Ledger ledger_;
  Link link_{Link::State::kUp};
  Exposition exposition_;
  std::list<Scrape> scrapes_;
  Acceptor acceptor_;
  Timer expiry_;
};

Exposition::Start take_start(SinkUrl& url) {
  const std::string text = url.take("start").value_or("value");
  if (text != "zero" && text != "value") {
    throw SettingError(fmt::format("\"{}\" is no start; give zero or value", text));
  }
  return text == "zero" ? Exposition::Start::kZero : Exposition::Start::kValue;
}

}  // namespace

SinkPlan plan_prometheus(SinkUrl& url) {
  HttpRequest::require_library();
  if (!url.take_path("").empty()) {
    throw SettingError(
        "prometheus:// is where fifomux listens, and has no path; to push, write "
        "prometheus+http://");
  }
  const PrometheusSettings settings{url.endpoint(""), take_store_settings(url),
                                    url.take_duration("timeout", 30s),
                                    url.take_count("clients", 16), take_start(url)};
  const std::string name = "prometheus://" + settings.endpoint.text();
  const SinkMaker maker{
      [=](Loop& loop, const QueueSettings& /*queue*/) {
        return std::make_unique<PrometheusSink>(loop, name, settings);
      },
      [=](Sink& sink) { static_cast<PrometheusSink&>(sink).configure(settings); }};
  return {.name = name, .prepare = [maker] { return SinkMaker(maker); }};
}

}  // namespace fifomux
