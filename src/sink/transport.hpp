#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <string_view>

#include "sink/outbox.hpp"
#include "sink/sink.hpp"
#include "sink/url.hpp"

namespace fifomux {

/// Carries the lines in an outbox to a receiver. It knows nothing of what they say.
class Transport {
 public:
  explicit Transport(Outbox& outbox) : outbox_(outbox) {}
  virtual ~Transport() = default;

  /// Sends what can be sent without waiting.
  virtual void pump() = 0;
  [[nodiscard]] const Link& link() const { return link_; }

 protected:
  /// These log an outage and its end, rather than each attempt.
  void went_up();
  void went_down(std::string error);
  /// How long to wait before the next attempt: longer each time, and never in step with others.
  Duration back_off();
  void reset_back_off() { failures_ = 0; }

  Outbox& outbox_;
  Link link_;

 private:
  unsigned failures_ = 0;
  log::Tally outages_;
  bool outage_logged_ = false;
  std::minstd_rand random_{std::random_device{}()};
};

using MakeTransport = std::function<std::unique_ptr<Transport>(Loop&, Outbox&)>;

MakeTransport stdout_transport();

struct TcpSettings {
  /// Takes `resend`, `timeout` and `max_age`.
  TcpSettings(SinkUrl& url, std::string_view default_port, bool resend_by_default);

  SinkUrl::Endpoint endpoint;
  Duration resend{};
  Duration timeout;
  Duration max_age;
  /// What has to be sent first on a connection that would otherwise open with these bytes.
  std::string_view (*preamble)(std::string_view first_bytes) = nullptr;
};
MakeTransport tcp_transport(TcpSettings settings);

struct HttpSettings {
  /// Takes `token_file`, `ca_file`, `timeout` and `max_age`.
  HttpSettings(SinkUrl& url, bool secure);

  SinkUrl::Endpoint endpoint;
  std::string address;  // up to the path
  std::string token;
  std::string ca_file;
  Duration timeout;
  Duration max_age;
};
/// Throws SettingError if libcurl is missing.
MakeTransport wavefront_http_transport(HttpSettings settings);

}  // namespace fifomux
