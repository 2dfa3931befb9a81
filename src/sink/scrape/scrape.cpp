// The sink that Prometheus scrapes: a small HTTP server in front of an Exposition.

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "base/words.hpp"
#include "os/socket.hpp"
#include "sink/compression.hpp"
#include "sink/scrape/exposition.hpp"
#include "sink/sink.hpp"

#ifdef FIFOMUX_HAVE_BEAST
#include <boost/algorithm/string/predicate.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/rfc7230.hpp>
#endif

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// A scrape is written this much at a time, with the FIFOs served in between.
constexpr std::size_t kScrapeStep = 64 * kKiB;

constexpr std::string_view kTextType = "text/plain; version=0.0.4; charset=utf-8";
constexpr std::string_view kProtobufType =
    "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited";

/// The head of an HTTP request, as Boost.Beast reads it.
struct HttpRequest {
  static constexpr std::size_t kMaxSize = 8192;

  enum class State : std::uint8_t { kIncomplete, kComplete, kMalformed, kTooLarge };

  State state = State::kIncomplete;
  std::string method;
  std::string path;  // without the query, or the host of an absolute form
  bool takes_chunks = false;
  bool takes_gzip = false;
  bool takes_protobuf = false;
};

#ifdef FIFOMUX_HAVE_BEAST

std::string path_of(std::string target) {
  target.resize(std::min(target.find('?'), target.size()));
  if (!boost::istarts_with(target, "http://") && !boost::istarts_with(target, "https://")) {
    return target;
  }
  return target.erase(0, target.find('/', target.find("//") + 2));
}

bool refuses(const boost::beast::http::param_list::value_type& parameter) {
  return boost::iequals(parameter.first, "q") &&
         parameter.second.find_first_not_of("0.") == std::string::npos;
}

bool accepts_protobuf(std::string_view accepted) {
  while (!accepted.empty()) {
    const std::string_view offer = trim(take_until(accepted, ','));
    const std::size_t type_size = std::min(offer.find(';'), offer.size());
    const boost::beast::http::param_list parameters(
        {offer.data() + type_size, offer.size() - type_size});
    if (contains(offer, "io.prometheus.client.MetricFamily") &&
        contains(offer, "encoding=delimited") &&
        std::none_of(parameters.begin(), parameters.end(), refuses)) {
      return true;
    }
  }
  return false;
}

bool accepts_gzip(boost::beast::string_view accepted) {
  const boost::beast::http::ext_list codings(accepted);
  return std::any_of(codings.begin(), codings.end(), [&](const auto& coding) {
    return boost::iequals(coding.first, "gzip") &&
           std::none_of(coding.second.begin(), coding.second.end(), refuses);
  });
}

/// `bytes` is all that has come so far.
HttpRequest parse_request(std::string_view bytes) {
  using State = HttpRequest::State;
  namespace http = boost::beast::http;
  http::request_parser<http::empty_body> parser;
  parser.header_limit(HttpRequest::kMaxSize);
  boost::beast::error_code error;
  parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  if (error == http::error::need_more) {
    return {bytes.size() < HttpRequest::kMaxSize ? State::kIncomplete : State::kTooLarge};
  }
  if (error) return {error == http::error::header_limit ? State::kTooLarge : State::kMalformed};

  const auto& request = parser.get();
  return {State::kComplete,
          std::string(request.method_string()),
          path_of(std::string(request.target())),
          request.version() >= 11,
          accepts_gzip(request[http::field::accept_encoding]),
          accepts_protobuf(std::string(request[http::field::accept]))};
}

#else

HttpRequest parse_request(std::string_view /*bytes*/) { return {HttpRequest::State::kMalformed}; }

#endif

/// Empty if the request is to be served.
std::string_view error_status(const HttpRequest& request) {
  if (request.state == HttpRequest::State::kTooLarge) {
    return "431 Request Header Fields Too Large";
  }
  if (request.state == HttpRequest::State::kMalformed) return "400 Bad Request";
  if (request.method != "GET" && request.method != "HEAD") return "405 Method Not Allowed";
  return request.path == "/metrics" ? "" : "404 Not Found";
}

/// One client's connection. It serves one request, and then closes.
class Scrape final : public ClientConnection {
 public:
  Scrape(Loop& loop, Fd socket, Exposition& exposition, Duration timeout)
      : ClientConnection(loop, std::move(socket), timeout), loop_(loop), exposition_(exposition) {}

  [[nodiscard]] bool is_busy() const override { return state_ == State::kAnswering; }

 private:
  enum class State : std::uint8_t { kAsking, kAnswering, kAnswered };

  void on_received(std::string_view bytes) override {
    if (state_ == State::kAnswered) return;
    const HttpRequest request = parse_request(request_ += bytes);
    if (request.state == HttpRequest::State::kIncomplete) return;
    answer(request);
    state_ = State::kAnswering;
  }

  void on_all_sent() override {
    if (!more_) {
      state_ = State::kAnswered;
      // Closing with some of the request unread would reset the connection, and lose the answer.
      return end_sending();
    }
    std::string body;
    more_ = exposition_.write(progress_, kScrapeStep, loop_.now(), body);
    compress_part(body);
    send_part(body);
  }

  void answer(const HttpRequest& request) {
    const std::string_view status = error_status(request);
    std::string body = status.empty() ? "" : "GET /metrics is all there is.\n";
    progress_.is_recorded = request.method == "GET";
    progress_.is_protobuf =
        status.empty() && request.takes_protobuf && exposition_.store().prefers_native();
    more_ = status.empty() && exposition_.write(progress_, kScrapeStep, loop_.now(), body);
    chunked_ = more_ && request.takes_chunks;
    if (status.empty() && request.takes_gzip && Gzip::is_available()) gzip_.emplace();
    compress_part(body);
    send(fmt::format("HTTP/1.1 {}\r\nContent-Type: {}\r\nConnection: close\r\n{}{}\r\n",
                     status.empty() ? "200 OK" : status,
                     progress_.is_protobuf ? kProtobufType : kTextType,
                     gzip_ ? "Content-Encoding: gzip\r\n" : "",
                     chunked_ ? "Transfer-Encoding: chunked\r\n"
                     : more_  ? ""
                              : fmt::format("Content-Length: {}\r\n", body.size())));
    if (request.method == "HEAD") {
      more_ = false;
    } else {
      send_part(body);
    }
  }

  void compress_part(std::string& body) {
    if (gzip_) body = gzip_->add(body, more_ ? Gzip::Last::kNo : Gzip::Last::kYes);
  }

  void send_part(const std::string& body) {
    if (!chunked_) return send(body);
    // An empty chunk would mean the end.
    send(body.empty() ? "" : fmt::format("{:x}\r\n{}\r\n", body.size(), body));
    if (!more_) send("0\r\n\r\n");
  }

  Loop& loop_;
  Exposition& exposition_;
  State state_ = State::kAsking;
  std::string request_;
  Exposition::Progress progress_;
  std::optional<Gzip> gzip_;
  bool more_ = false;
  bool chunked_ = false;
};

Fd listen_at(const Endpoint& endpoint) {
  const Resolution found = resolve(endpoint.host, endpoint.port);
  for (const Address& address : found.addresses) {
    if (Fd socket = listen_on(address)) return socket;
  }
  throw std::runtime_error(
      fmt::format("prometheus://{}: cannot listen: {}; choose another address or port",
                  endpoint.text(), found.addresses.empty() ? found.error : error_text()));
}

class ScrapeSink final : public Sink, private PointReceiver {
 public:
  ScrapeSink(Loop& loop, const SinkPlan& plan)
      : Sink(plan.name),
        loop_(loop),
        settings_(std::get<ScrapeSettings>(plan.way)),
        expire_after_(plan.totals.store.expire),
        exposition_(ledger_, plan.totals.store, settings_.start),
        server_(loop, listen_at(settings_.endpoint), settings_.clients,
                [this](Fd socket) {
                  return std::make_unique<Scrape>(loop_, std::move(socket), exposition_,
                                                  settings_.timeout);
                }),
        expiry_(loop, [this] { expire(); }) {
    expire();
  }

  void start(const SinkPlan& plan, const QueueSettings& /*queue*/) override {
    settings_ = std::get<ScrapeSettings>(plan.way);
    expire_after_ = plan.totals.store.expire;
    server_.set_most_clients(settings_.clients);
    exposition_.configure(plan.totals.store, settings_.start);
    expiry_.set_no_later_than(loop_.now() + expire_after_ / 4);
  }

  PointReceiver& receiver() override { return *this; }
  [[nodiscard]] const Link& link() const override { return link_; }

 private:
  void send(const ClosedWindow& window, std::span<const Point> points) override {
    exposition_.store().add(window, points, loop_.moment());
  }
  void end_window() override { exposition_.store().end_window(loop_.now()); }
  void forget(const ClosedWindow& window, std::span<const SeriesId> series) override {
    exposition_.store().forget(window.catalog(), series);
  }

  void expire() { expiry_.set_after(exposition_.expire(loop_.now()) ? 1ms : expire_after_ / 4); }

  Loop& loop_;
  ScrapeSettings settings_;
  Duration expire_after_;
  Link link_{Link::State::kUp};
  Exposition exposition_;
  Server server_;
  Timer expiry_;
};

}  // namespace

void require_beast() {
#ifndef FIFOMUX_HAVE_BEAST
  throw SettingError(
      "prometheus:// needs Boost.Beast; install Boost's headers and build fifomux again");
#endif
}

std::unique_ptr<Sink> scrape_sink(Loop& loop, const SinkPlan& plan) {
  return std::make_unique<ScrapeSink>(loop, plan);
}

}  // namespace fifomux
