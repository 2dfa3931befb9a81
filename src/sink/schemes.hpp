#pragma once

#include "sink/sink.hpp"
#include "sink/url.hpp"

// One function for each scheme in the registry. Each takes its settings from the URL.

namespace fifomux {

SinkPlan plan_wavefront_stdout(SinkUrl& url);
SinkPlan plan_wavefront(SinkUrl& url);
SinkPlan plan_wavefront_http(SinkUrl& url);
SinkPlan plan_graphite_stdout(SinkUrl& url);
SinkPlan plan_graphite(SinkUrl& url);
SinkPlan plan_json(SinkUrl& url);
SinkPlan plan_folded(SinkUrl& url);
SinkPlan plan_prometheus(SinkUrl& url);

}  // namespace fifomux
