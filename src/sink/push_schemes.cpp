// Which format goes over which transport, and what each receiver expects of that.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "os/fd.hpp"
#include "sink/encode/formats.hpp"
#include "sink/encode/line_encoder.hpp"
#include "sink/push_sink.hpp"
#include "sink/schemes.hpp"
#include "sink/transport/http.hpp"
#include "sink/transport/stdout.hpp"
#include "sink/transport/tcp.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;
using Verdict = HttpRule::Verdict;

constexpr Duration kDefaultResend = 30s;
constexpr Duration kDefaultTimeout = 20s;
// Under the five idle minutes after which Wavefront's proxy hangs up.
constexpr Duration kDefaultMaxAge = 4min;

constexpr std::string_view kForbidden =
    "the token lacks the permission to ingest, or the account does not take this kind of data";
constexpr auto kWavefrontRules = std::to_array<HttpRule>({
    {200, 299, Verdict::kTaken},
    {400, 400, Verdict::kRejected},
    {401, 401, Verdict::kRetry,
     "the token is missing or wrong; check token_file or WAVEFRONT_TOKEN, and reload"},
    // An account without histograms still takes the points that wait behind them.
    {403, 403, Verdict::kBarred, kForbidden, Repeat::kNever},
    {403, 403, Verdict::kRetry, kForbidden},
    {406, 406, Verdict::kRetry, "the receiver asks for less"},
    {413, 413, Verdict::kTooLarge},
    {429, 429, Verdict::kRetry, "the receiver asks for less"},
    {502, 502, Verdict::kUnknown},
    {504, 504, Verdict::kUnknown},
});

MakeEncoder lines_of(std::function<std::unique_ptr<LineFormat>()> format) {
  return [format = std::move(format)](RecordReceiver& out, Ledger& ledger) {
    return std::make_unique<LineEncoder>(format(), out, ledger);
  };
}

Duration take_resend(SinkUrl& url, const char* otherwise) {
  const std::string text = url.take("resend").value_or(otherwise);
  if (!text.empty() && text[0] >= '0' && text[0] <= '9') return parse_duration(text);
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

std::string read_token(const std::optional<std::string>& path, const char* variable) {
  std::string token;
  if (path) {
    const Fd file(::open(path->c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file || !read_all(file.get(), token)) {
      throw SettingError(fmt::format("cannot read the token_file {}: {}", *path, error_text()));
    }
  } else if (const char* value = std::getenv(variable)) {
    token = value;
  }
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  if ((path && token.empty()) ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw SettingError(path.value_or(variable) + " must hold the token, and nothing else");
  }
  return token;
}

/// Adds to a protocol's settings those that every HTTP sink takes from its URL.
std::function<TransportMaker()> take_http(SinkUrl& url, HttpSettings protocol,
                                          const char* token_variable) {
  const std::optional<std::string> token_file = url.take("token_file");
  protocol.client.ca_file = url.take("ca_file").value_or("");
  protocol.timeout = url.take_duration("timeout", kDefaultTimeout);
  protocol.client.max_age = url.take_duration("max_age", kDefaultMaxAge);
  return [=] {
    HttpSettings settings = protocol;
    settings.client.token = read_token(token_file, token_variable);
    const std::string& ca_file = settings.client.ca_file;
    if (!ca_file.empty() && ::access(ca_file.c_str(), R_OK) != 0) {
      throw SettingError(fmt::format("cannot read the ca_file {}: {}", ca_file, error_text()));
    }
    return http_transport(std::move(settings));
  };
}

SinkPlan plan_graphite_over(SinkUrl& url, const std::string& name, Reach reach,
                            std::function<TransportMaker()> transport) {
  const bool tagged = parse_switch(url.take("tags").value_or("false"));
  const GraphiteTags tags = tagged ? GraphiteTags::kAsTags : GraphiteTags::kAsSegments;
  return plan_push_sink(name + (tagged ? "?tags=true" : ""), reach,
                        lines_of([tags] { return graphite_format(tags); }), std::move(transport));
}

}  // namespace

SinkPlan plan_wavefront_stdout(SinkUrl& url) {
  return plan_push_sink(url.scheme(), Reach::kLocal, lines_of(wavefront_format), stdout_transport);
}

SinkPlan plan_wavefront(SinkUrl& url) {
  TcpSettings settings = take_tcp(url, "2878", "true");
  settings.preamble = avoid_http_detection;
  return plan_push_sink("wavefront://" + settings.endpoint.text(), Reach::kNetwork,
                        lines_of(wavefront_format), [settings] { return tcp_transport(settings); });
}

SinkPlan plan_wavefront_http(SinkUrl& url) {
  const bool is_secure = url.scheme().ends_with("https");
  const std::string address =
      is_secure ? "https://" + url.endpoint("443").text() : "http://" + url.endpoint("2878").text();
  const HttpSettings protocol{.client = {.headers = {"Content-Type: application/octet-stream"},
                                         .compression = HttpClient::Compression::kGzip},
                              .url = address + "/report?f=wavefront",
                              .url_for_unrepeatable = address + "/report?f=histogram",
                              .rules = kWavefrontRules};
  return plan_push_sink("wavefront+" + address, Reach::kNetwork, lines_of(wavefront_format),
                        take_http(url, protocol, "WAVEFRONT_TOKEN"));
}

SinkPlan plan_graphite_stdout(SinkUrl& url) {
  return plan_graphite_over(url, url.scheme(), Reach::kLocal, stdout_transport);
}

SinkPlan plan_graphite(SinkUrl& url) {
  // No resend by default, because VictoriaMetrics and carbon's aggregator would count a repeat.
  const TcpSettings settings = take_tcp(url, "2003", "false");
  return plan_graphite_over(url, "graphite://" + settings.endpoint.text(), Reach::kNetwork,
                            [settings] { return tcp_transport(settings); });
}

SinkPlan plan_json(SinkUrl& url) {
  return plan_push_sink(url.scheme(), Reach::kLocal, lines_of(json_format), stdout_transport);
}

SinkPlan plan_folded(SinkUrl& url) {
  SinkPlan plan =
      plan_push_sink(url.scheme(), Reach::kLocal, lines_of(folded_format), stdout_transport);
  plan.takes_stacks = true;
  return plan;
}

}  // namespace fifomux
