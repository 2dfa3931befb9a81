// The sinks that write lines to standard output or over TCP.

#include <utility>

#include "base/text.hpp"
#include "sink/encode/line_format.hpp"
#include "sink/push_sink.hpp"
#include "sink/schemes.hpp"
#include "sink/transport/stdout.hpp"
#include "sink/transport/tcp.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr Duration kDefaultResend = 30s;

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
  settings.prefix = avoid_http_detection;
  return plan_push_sink("wavefront://" + settings.endpoint.text(), Reach::kNetwork,
                        lines_of(wavefront_format), [settings] { return tcp_transport(settings); });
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
