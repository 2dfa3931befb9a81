// The sinks that post over HTTP, and what each receiver's statuses mean.

#include <unistd.h>

#include <array>
#include <utility>

#include "os/access.hpp"
#include "os/fd.hpp"
#include "sink/credentials.hpp"
#include "sink/encode/formats.hpp"
#include "sink/otlp_environment.hpp"
#include "sink/push_sink.hpp"
#include "sink/schemes.hpp"
#include "sink/totals/totals_encoder.hpp"
#include "sink/transport/http.hpp"

namespace fifomux {
namespace {

using Verdict = HttpRule::Verdict;

constexpr std::string_view kAsksForLess = "the receiver asks for less";
constexpr std::string_view kForbidden =
    "the token lacks the permission to ingest, or the account does not take this kind of data";
constexpr auto kWavefrontRules = std::to_array<HttpRule>({
    {200, 299, Verdict::kTaken},
    {400, 400, Verdict::kDropStayUp},
    {401, 401, Verdict::kRetry,
     "the token is missing or wrong; check token_file or WAVEFRONT_TOKEN, and reload"},
    // An account without histograms still takes the points that wait behind them.
    {403, 403, Verdict::kDropGoDown, kForbidden, Repeat::kNever},
    {403, 403, Verdict::kRetry, kForbidden},
    {406, 406, Verdict::kRetry, kAsksForLess},
    {413, 413, Verdict::kTooLarge},
    {429, 429, Verdict::kRetry, kAsksForLess},
    {502, 502, Verdict::kUnknown},
    {504, 504, Verdict::kUnknown},
});

constexpr std::string_view kUnauthorized =
    "the credentials are missing or wrong; check token_file, basic_auth_file or headers_file, and "
    "reload";
constexpr std::string_view kRedirected = "the receiver redirects; give the sink that address";
constexpr std::string_view kBadSample =
    "unless they are simply too old, check the URL's path, the clocks, and that no other daemon "
    "has this source";
constexpr auto kRemoteWriteRules = std::to_array<HttpRule>({
    {200, 299, Verdict::kTaken},
    {300, 399, Verdict::kRetry, kRedirected},
    // Prometheus refuses a whole request for one bad sample, with 400. Thanos answers 409.
    {400, 400, Verdict::kBisect, kBadSample},
    {409, 409, Verdict::kBisect, kBadSample},
    {401, 401, Verdict::kDropGoDown, kUnauthorized},
    {403, 403, Verdict::kDropGoDown, kUnauthorized},
    {404, 404, Verdict::kDropGoDown,
     "the path is wrong, or Prometheus runs without --web.enable-remote-write-receiver"},
    {413, 413, Verdict::kTooLarge},
    {429, 429, Verdict::kRetry},
    {400, 499, Verdict::kDropGoDown},
    {502, 502, Verdict::kUnknown},
    {504, 504, Verdict::kUnknown},
});

constexpr auto kOtlpRules = std::to_array<HttpRule>({
    {200, 299, Verdict::kTaken},
    {300, 399, Verdict::kDropGoDown, kRedirected},
    {400, 400, Verdict::kDropMaybeDown, kBadSample},
    {401, 401, Verdict::kDropGoDown, kUnauthorized},
    {403, 403, Verdict::kDropGoDown, kUnauthorized},
    {404, 404, Verdict::kDropGoDown, "the path is wrong, or the receiver does not take OTLP"},
    {413, 413, Verdict::kTooLarge},
    {429, 429, Verdict::kRetry},
    {502, 504, Verdict::kRetry},
    {400, 999, Verdict::kDropGoDown},
});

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
  protocol.timeout = url.take_duration("timeout", protocol.timeout);
  protocol.client.max_age = url.take_duration("max_age", kDefaultMaxAge);
  return [=] {
    HttpSettings settings = protocol;
    credentials.add_to(settings.client);
    require_readable(settings.client.ca_file, "ca_file");
    require_readable(settings.client.certificate_file, "client's certificate");
    require_readable(settings.client.key_file, "client's key");
    return http_transport(std::move(settings));
  };
}

EncoderMaker take_totals(SinkUrl& url, std::unique_ptr<TotalsFormat> (*format)()) {
  require_protozero();
  const TotalsSettings settings{take_store_settings(url),
                                url.take_duration("repeat", TotalsSettings().repeat)};
  return {[=](const Loop& loop, RecordReceiver& out, Ledger& ledger) {
            return std::make_unique<TotalsEncoder>(
                format(), out, ledger, [&loop] { return loop.moment(); }, settings);
          },
          [=](Encoder& encoder) { static_cast<TotalsEncoder&>(encoder).configure(settings); }};
}

}  // namespace

SinkPlan plan_wavefront_http(SinkUrl& url) {
  const std::string origin = take_origin(url, "2878");
  const HttpSettings protocol{.client = {.headers = {"Content-Type: application/octet-stream"},
                                         .compression = Compression::kGzip},
                              .url = origin + "/report?f=wavefront",
                              .url_for_unrepeatable = origin + "/report?f=histogram",
                              .rules = kWavefrontRules,
                              .timeout = kDefaultTimeout};
  return plan_push_sink("wavefront+" + origin, Reach::kNetwork, lines_of(wavefront_format),
                        take_http(url, protocol, {.token_variable = "WAVEFRONT_TOKEN"}));
}

SinkPlan plan_remote_write(SinkUrl& url) {
  const std::string path = url.take_path("/api/v1/write");
  const HttpSettings protocol{.client = {.headers = {"Content-Type: application/x-protobuf",
                                                     "X-Prometheus-Remote-Write-Version: 0.1.0"},
                                         .compression = Compression::kSnappy},
                              .url = take_origin(url, "80") + path,
                              .rules = kRemoteWriteRules,
                              .identify = identify_remote_write,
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
                        .rules = kOtlpRules,
                        .read_answer = read_otlp_answer,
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
  SinkPlan plan = plan_push_sink("otlp+" + protocol.url, Reach::kNetwork,
                                 take_totals(url, otlp_format), transport);
  plan.remark =
      has_host ? "OTLP in protobuf" : "OTLP in protobuf, by the OTEL_EXPORTER_OTLP_ variables";
  return plan;
}

}  // namespace fifomux
