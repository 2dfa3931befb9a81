#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <list>
#include <stdexcept>
#include <utility>

#include "os/socket.hpp"
#include "sink/schemes.hpp"
#include "sink/scrape/exposition.hpp"
#include "sink/scrape/http_request.hpp"
#include "sink/scrape/scrape.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

struct PrometheusSettings {
  SinkUrl::Endpoint endpoint;
  StoreSettings store;
  Duration timeout;
  std::size_t clients;
  Exposition::Start start;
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
    exposition_.store().add(window, points, loop_.moment());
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
    throw SettingError(fmt::format("\"{}\" is not a value for start; give zero or value", text));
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
