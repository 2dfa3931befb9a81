// The sinks that post over HTTP.

#include <unistd.h>

#include <utility>

#include "base/hash.hpp"
#include "os/access.hpp"
#include "os/fd.hpp"
#include "sink/credentials.hpp"
#include "sink/encode/line_format.hpp"
#include "sink/environment.hpp"
#include "sink/push_sink.hpp"
#include "sink/schemes.hpp"
#include "sink/totals/totals_encoder.hpp"
#include "sink/transport/http.hpp"

namespace fifomux {
namespace {

constexpr std::string_view kUnauthorized =
    "the credentials are missing or wrong; check token_file, basic_auth_file or headers_file";

/// Wavefront takes lines in any order. The last segment of a name is most likely a key.
RecordIdentity identify_line(std::string_view line) {
  const std::string_view name = line.substr(0, line.find(' '));
  return {hash(line), hash(name.substr(0, name.rfind('.')))};
}

bool is_secure(const SinkUrl& url) { return url.scheme().ends_with("https"); }

std::string take_origin(SinkUrl& url, std::string_view plain_port,
                        std::string_view secure_port = "443") {
  return is_secure(url) ? "https://" + url.endpoint(secure_port).text()
                        : "http://" + url.endpoint(plain_port).text();
}

void require_readable(const std::string& path, std::string_view what) {
  if (!path.empty() && ::access(path.c_str(), R_OK) != 0) {
    throw SettingError(
        fmt::format("cannot read the {} {}: {}", what, path, path_error(path, errno)));
  }
}

/// Adds to a protocol's settings those that every HTTP sink takes from its URL.
std::function<TransportMaker()> take_http(SinkUrl& url, HttpSettings protocol,
                                          Credentials credentials = {}) {
  credentials.token_file = url.take("token_file");
  credentials.basic_auth_file = url.take("basic_auth_file");
  if (credentials.token_file && credentials.basic_auth_file) {
    throw SettingError("a request has a token_file or a basic_auth_file; give only one");
  }
  credentials.headers_file = url.take("headers_file");
  protocol.client.ca_file = url.take("ca_file").value_or(protocol.client.ca_file);
  HttpClient::Settings& client = protocol.client;
  client.certificate_file = url.take("cert_file").value_or(client.certificate_file);
  client.key_file = url.take("key_file").value_or(client.key_file);
  if (client.certificate_file.empty() && !client.key_file.empty()) {
    throw SettingError("a client's key needs its certificate; add cert_file");
  }
  protocol.timeout = url.take_duration("timeout", protocol.timeout);
  client.max_age = url.take_duration("max_age", kDefaultMaxAge);
  protocol.read_client = [credentials, client] {
    HttpClient::Settings fresh = client;
    credentials.add_to(fresh);
    return fresh;
  };
  return [=] {
    HttpSettings settings = protocol;
    settings.client = settings.read_client();
    require_readable(settings.client.ca_file, "ca_file");
    require_readable(settings.client.certificate_file, "cert_file");
    require_readable(settings.client.key_file, "key_file");
    return http_transport(std::move(settings));
  };
}

EncoderMaker take_totals(SinkUrl& url, std::function<std::unique_ptr<TotalsFormat>()> format) {
  require_protozero();
  const TotalsSettings settings{take_store_settings(url),
                                url.take_duration("repeat", TotalsSettings().repeat)};
  return {[settings, format = std::move(format)](const Loop& loop, RecordReceiver& out,
                                                 Ledger& ledger) {
            return std::make_unique<TotalsEncoder>(
                format(), out, ledger, [&loop] { return loop.moment(); }, settings);
          },
          [=](Encoder& encoder) { static_cast<TotalsEncoder&>(encoder).configure(settings); }};
}

}  // namespace

SinkPlan plan_wavefront_http(SinkUrl& url) {
  const std::string origin = take_origin(url, "2878");
  const HttpSettings protocol{
      .client = {.headers = {"Content-Type: application/octet-stream"},
                 .compression = Compression::kGzip},
      .url = origin + "/report?f=wavefront",
      .url_for_unrepeatable = origin + "/report?f=histogram",
      .identify = identify_line,
      .if_unauthorized =
          "the token is missing or wrong, or lacks the permission to ingest; check "
          "token_file or WAVEFRONT_TOKEN",
      .if_not_found = "that is no Wavefront proxy; check the host and the port",
      .timeout = kDefaultTimeout};
  return plan_push_sink("wavefront+" + origin, Reach::kNetwork, lines_of(wavefront_format),
                        take_http(url, protocol, {.token_variable = "WAVEFRONT_TOKEN"}));
}

SinkPlan plan_remote_write(SinkUrl& url) {
  const std::string path = url.take_path("/api/v1/write");
  const HttpSettings protocol{
      .client = {.headers = {"Content-Type: application/x-protobuf",
                             "X-Prometheus-Remote-Write-Version: 0.1.0"},
                 .compression = Compression::kSnappy},
      .url = take_origin(url, "80") + path,
      .identify = identify_remote_write,
      .if_unauthorized = kUnauthorized,
      .if_not_found =
          "the path is wrong, or Prometheus runs without --web.enable-remote-write-receiver",
      .timeout = kDefaultTimeout};
  const auto transport = take_http(url, protocol);
  SinkPlan plan = plan_push_sink("prometheus+" + protocol.url, Reach::kNetwork,
                                 take_totals(url, remote_write_format), transport);
  plan.remark = "remote-write 1.0";
  return plan;
}

SinkPlan plan_otlp(SinkUrl& url) {
  HttpSettings protocol{.client = {.headers = {"Content-Type: application/x-protobuf"},
                                   .compression = Compression::kGzip},
                        .read_answer = read_otlp_answer,
                        .identify = identify_otlp,
                        .if_unauthorized = kUnauthorized,
                        .if_not_found = "the path is wrong, or the receiver does not take OTLP",
                        .timeout = kDefaultTimeout};
  Credentials credentials;
  const bool has_host = url.has_host();
  if (has_host) {
    const std::string path = url.take_path("/v1/metrics");
    protocol.url = take_origin(url, "4318", "4318") + path;
  } else {
    url.take_no_address();
    follow_otlp_environment(protocol, credentials);
  }
  if (is_secure(url) && !protocol.url.starts_with("https")) {
    throw SettingError(
        "otlp+https:// needs a host, or an OTEL_EXPORTER_OTLP_ENDPOINT that is https");
  }
  if (const auto text = url.take("compression")) {
    protocol.client.compression = parse_otlp_compression(*text);
  }
  const auto transport = take_http(url, protocol, credentials);
  OtlpResource resource = otlp_resource();
  // Prometheus would make a series of it, and refuse each request that is out of order for that.
  if (protocol.url.ends_with("/api/v1/otlp/v1/metrics")) resource.try_emplace("host.name");
  SinkPlan plan =
      plan_push_sink("otlp+" + protocol.url, Reach::kNetwork,
                     take_totals(url, [resource] { return otlp_format(resource); }), transport);
  plan.remark =
      has_host ? "OTLP in protobuf" : "OTLP in protobuf, by the OTEL_EXPORTER_OTLP_ variables";
  return plan;
}

}  // namespace fifomux
