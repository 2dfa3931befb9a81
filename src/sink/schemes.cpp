// From a sink's URL to the sink: one function for each scheme, and the table of them.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>
#include <variant>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "os/access.hpp"
#include "sink/credentials.hpp"
#include "sink/encode/line_format.hpp"
#include "sink/environment.hpp"
#include "sink/sink.hpp"
#include "sink/totals/totals_format.hpp"
#include "sink/transport/http_client.hpp"
#include "sink/url.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr Duration kDefaultTimeout = 20s;
// Under the five idle minutes after which Wavefront's proxy hangs up.
constexpr Duration kDefaultMaxAge = 4min;
constexpr Duration kDefaultResend = 30s;

constexpr std::string_view kUnauthorized =
    "the credentials are missing or wrong; check token_file, basic_auth_file or headers_file";

Duration take_resend(SinkUrl& url, const char* otherwise) {
  const std::string text = url.take("resend").value_or(otherwise);
  if (!text.empty() && is_digit(text[0])) return parse_duration(text);
  return parse_switch(text) ? kDefaultResend : Duration::zero();
}

TcpSettings take_tcp(SinkUrl& url, std::string_view default_port, const char* default_resend) {
  return {url.endpoint(default_port), take_resend(url, default_resend),
          url.take_duration("timeout", kDefaultTimeout),
          url.take_duration("max_age", kDefaultMaxAge)};
}

/// The proxy takes a connection for HTTP if its first two bytes could begin a method.
std::string_view avoid_http_detection(std::string_view first_bytes) {
  for (const char* method : {"GE", "PO", "PU", "HE", "OP", "PA", "DE", "TR", "CO"}) {
    if (first_bytes.starts_with(method)) return "\n";
  }
  return {};
}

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

/// Adds to a protocol's settings those that every HTTP sink takes from its URL.
HttpSettings take_http(SinkUrl& url, HttpSettings http) {
  Credentials& credentials = http.credentials;
  credentials.token_file = url.take("token_file");
  credentials.basic_auth_file = url.take("basic_auth_file");
  if (credentials.token_file && credentials.basic_auth_file) {
    throw SettingError("a request has a token_file or a basic_auth_file; give only one");
  }
  credentials.headers_file = url.take("headers_file");
  http.ca_file = url.take("ca_file").value_or(http.ca_file);
  http.certificate_file = url.take("cert_file").value_or(http.certificate_file);
  http.key_file = url.take("key_file").value_or(http.key_file);
  if (http.certificate_file.empty() && !http.key_file.empty()) {
    throw SettingError("a client's key needs its certificate; add cert_file");
  }
  http.timeout = url.take_duration("timeout", http.timeout);
  http.max_age = url.take_duration("max_age", kDefaultMaxAge);
  return http;
}

HistogramForm take_histograms(SinkUrl& url) {
  const std::string text = url.take("histograms").value_or("classic");
  if (text == "classic") return HistogramForm::kClassic;
  if (text != "native") {
    throw SettingError(
        fmt::format("\"{}\" is not a value for histograms; give classic or native", text));
  }
  require_protozero("native histograms");
  return HistogramForm::kNative;
}

/// The parameters that all the sinks of running totals take.
StoreSettings take_store_settings(SinkUrl& url) {
  const StoreSettings usual;
  return {url.take_count("series", usual.max_series), url.take_duration("expire", usual.expire),
          take_histograms(url)};
}

TotalsSettings take_totals(SinkUrl& url) {
  require_protozero("remote-write and OTLP");
  return {take_store_settings(url), url.take_duration("repeat", TotalsSettings().repeat)};
}

ScrapeSettings::Start take_start(SinkUrl& url) {
  const std::string text = url.take("start").value_or("value");
  if (text != "zero" && text != "value") {
    throw SettingError(fmt::format("\"{}\" is not a value for start; give zero or value", text));
  }
  return text == "zero" ? ScrapeSettings::Start::kZero : ScrapeSettings::Start::kValue;
}

SinkPlan with_graphite_format(SinkUrl& url, SinkPlan plan) {
  const bool tagged = parse_switch(url.take("tags").value_or("false"));
  plan.line_format = graphite_format(tagged ? GraphiteTags::kAsTags : GraphiteTags::kAsSegments);
  if (tagged) plan.name += "?tags=true";
  return plan;
}

SinkPlan plan_wavefront_stdout(SinkUrl& url) {
  return {.name = url.scheme(), .line_format = wavefront_format()};
}

SinkPlan plan_graphite_stdout(SinkUrl& url) { return with_graphite_format(url, {url.scheme()}); }

SinkPlan plan_json(SinkUrl& url) { return {.name = url.scheme(), .line_format = json_format()}; }

SinkPlan plan_folded(SinkUrl& url) {
  return {.name = url.scheme(), .line_format = folded_format(), .takes_stacks = true};
}

SinkPlan plan_wavefront(SinkUrl& url) {
  TcpSettings tcp = take_tcp(url, "2878", "true");
  tcp.prefix = avoid_http_detection;
  return {"wavefront://" + tcp.endpoint.text(), tcp, wavefront_format()};
}

SinkPlan plan_graphite(SinkUrl& url) {
  // No resend by default, because VictoriaMetrics and carbon's aggregator would count a repeat.
  const TcpSettings tcp = take_tcp(url, "2003", "false");
  return with_graphite_format(url, {"graphite://" + tcp.endpoint.text(), tcp});
}

SinkPlan plan_wavefront_http(SinkUrl& url) {
  const std::string origin = take_origin(url, "2878");
  const HttpSettings http{
      .url = origin + "/report?f=wavefront",
      .url_for_unrepeatable = origin + "/report?f=histogram",
      .protocol_headers = {"Content-Type: application/octet-stream"},
      .compression = Compression::kGzip,
      .identify = identify_line,
      .if_unauthorized =
          "the token is missing or wrong, or lacks the permission to ingest; check "
          "token_file or WAVEFRONT_TOKEN",
      .if_not_found = "that is no Wavefront proxy; check the host and the port",
      .timeout = kDefaultTimeout,
      .credentials = {.token_variable = "WAVEFRONT_TOKEN"}};
  return {"wavefront+" + origin, take_http(url, http), wavefront_format()};
}

SinkPlan plan_prometheus(SinkUrl& url) {
  require_beast();
  if (!url.take_path("").empty()) {
    throw SettingError(
        "prometheus:// is where fifomux listens, and has no path; to push, write "
        "prometheus+http://");
  }
  const Endpoint endpoint = url.endpoint("");
  const StoreSettings store = take_store_settings(url);
  return {.name = "prometheus://" + endpoint.text(),
          .way = ScrapeSettings{endpoint, url.take_duration("timeout", 30s),
                                url.take_count("clients", 16), take_start(url)},
          .totals = {store}};
}

SinkPlan plan_remote_write(SinkUrl& url) {
  const std::string path = url.take_path("/api/v1/write");
  const HttpSettings http{
      .url = take_origin(url, "80") + path,
      .protocol_headers = {"Content-Type: application/x-protobuf",
                           "X-Prometheus-Remote-Write-Version: 0.1.0"},
      .compression = Compression::kSnappy,
      .identify = identify_remote_write,
      .if_unauthorized = kUnauthorized,
      .if_not_found =
          "the path is wrong, or Prometheus runs without --web.enable-remote-write-receiver",
      .timeout = kDefaultTimeout};
  return {.name = "prometheus+" + http.url,
          .way = take_http(url, http),
          .make_totals_format = remote_write_format,
          .totals = take_totals(url),
          .remark = "remote-write 1.0"};
}

SinkPlan plan_otlp(SinkUrl& url) {
  HttpSettings http{.protocol_headers = {"Content-Type: application/x-protobuf"},
                    .compression = Compression::kGzip,
                    .read_answer = read_otlp_answer,
                    .identify = identify_otlp,
                    .if_unauthorized = kUnauthorized,
                    .if_not_found = "the path is wrong, or the receiver does not take OTLP",
                    .timeout = kDefaultTimeout};
  const bool has_host = url.has_host();
  if (has_host) {
    const std::string path = url.take_path("/v1/metrics");
    http.url = take_origin(url, "4318", "4318") + path;
  } else {
    url.take_no_address();
    follow_otlp_environment(http);
  }
  if (is_secure(url) && !http.url.starts_with("https")) {
    throw SettingError(
        "otlp+https:// needs a host, or an OTEL_EXPORTER_OTLP_ENDPOINT that is https");
  }
  if (const auto text = url.take("compression")) {
    http.compression = parse_otlp_compression(*text);
  }
  http = take_http(url, http);
  OtlpResource resource = otlp_resource();
  // Prometheus would make a series of it, and refuse each request that is out of order for that.
  if (http.url.ends_with("/api/v1/otlp/v1/metrics")) resource.try_emplace("host.name");
  return {.name = "otlp+" + http.url,
          .way = http,
          .make_totals_format = [resource] { return otlp_format(resource); },
          .totals = take_totals(url),
          .remark = has_host ? "OTLP in protobuf"
                             : "OTLP in protobuf, by the OTEL_EXPORTER_OTLP_ variables"};
}

struct Scheme {
  std::string_view name;
  SinkPlan (*plan)(SinkUrl& url);
};

constexpr std::array kSchemes{
    Scheme{"stdout", plan_wavefront_stdout},
    Scheme{"stdout:graphite", plan_graphite_stdout},
    Scheme{"stdout:json", plan_json},
    Scheme{"stdout:folded", plan_folded},
    Scheme{"wavefront", plan_wavefront},
    Scheme{"wavefront+http", plan_wavefront_http},
    Scheme{"wavefront+https", plan_wavefront_http},
    Scheme{"graphite", plan_graphite},
    Scheme{"prometheus", plan_prometheus},
    Scheme{"prometheus+http", plan_remote_write},
    Scheme{"prometheus+https", plan_remote_write},
    Scheme{"otlp+http", plan_otlp},
    Scheme{"otlp+https", plan_otlp},
};

void require_readable(const std::string& path, std::string_view what) {
  if (!path.empty() && ::access(path.c_str(), R_OK) != 0) {
    throw SettingError(
        fmt::format("cannot read the {} {}: {}", what, path, path_error(path, errno)));
  }
}

void prepare_http(HttpSettings& http) {
  http.headers = read_headers(http);
  require_readable(http.ca_file, "ca_file");
  require_readable(http.certificate_file, "cert_file");
  require_readable(http.key_file, "key_file");
  HttpClient::require_library();
  require_library(http.compression);
}

}  // namespace

SinkPlan plan_sink(std::string_view text) {
  SinkUrl url(text);
  const auto* const scheme = std::ranges::find(kSchemes, url.scheme(), &Scheme::name);
  if (scheme == kSchemes.end()) {
    std::string names;
    for (const Scheme& each : kSchemes) {
      names += fmt::format("{}{}{}", names.empty() ? "" : ", ", each.name,
                           each.name.starts_with("stdout") ? "" : "://");
    }
    throw SettingError(fmt::format("\"{}\" is not one of {}", url.scheme(), names));
  }
  SinkPlan plan = scheme->plan(url);
  url.expect_nothing_else();
  plan.over_network = std::holds_alternative<TcpSettings>(plan.way) ||
                      std::holds_alternative<HttpSettings>(plan.way);
  return plan;
}

std::vector<SinkPlan> prepare_sinks(std::vector<SinkPlan> plans) {
  for (SinkPlan& plan : plans) {
    try {
      if (auto* http = std::get_if<HttpSettings>(&plan.way)) prepare_http(*http);
    } catch (const SettingError& error) {
      throw SettingError(plan.name + ": " + error.what());
    }
  }
  return plans;
}

std::unique_ptr<Sink> open_sink(Loop& loop, const SinkPlan& plan, const QueueSettings& queue) {
  if (std::holds_alternative<ScrapeSettings>(plan.way)) return scrape_sink(loop, plan);
  return push_sink(loop, plan, plan.over_network ? queue.spool_directory : "");
}

}  // namespace fifomux
