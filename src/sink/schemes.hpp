#pragma once

#include "sink/sink.hpp"
#include "sink/totals/series_store.hpp"
#include "sink/url.hpp"

// One function for each scheme in the registry. Each takes its settings from the URL.

namespace fifomux {

inline constexpr Duration kDefaultTimeout = std::chrono::seconds(20);
// Under the five idle minutes after which Wavefront's proxy hangs up.
inline constexpr Duration kDefaultMaxAge = std::chrono::minutes(4);

/// The parameters that all the sinks of running totals take.
inline StoreSettings take_store_settings(SinkUrl& url) {
  const StoreSettings usual;
  return {url.take_count("series", usual.max_series), url.take_duration("expire", usual.expire)};
}

SinkPlan plan_wavefront_stdout(SinkUrl& url);
SinkPlan plan_wavefront(SinkUrl& url);
SinkPlan plan_wavefront_http(SinkUrl& url);
SinkPlan plan_graphite_stdout(SinkUrl& url);
SinkPlan plan_graphite(SinkUrl& url);
SinkPlan plan_json(SinkUrl& url);
SinkPlan plan_folded(SinkUrl& url);
SinkPlan plan_prometheus(SinkUrl& url);
SinkPlan plan_remote_write(SinkUrl& url);
SinkPlan plan_otlp(SinkUrl& url);

}  // namespace fifomux
