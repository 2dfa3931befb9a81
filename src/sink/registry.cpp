#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sink/schemes.hpp"

namespace fifomux {
namespace {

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
  return plan;
}

std::vector<PreparedSink> prepare_sinks(const std::vector<SinkPlan>& plans) {
  std::vector<PreparedSink> prepared;
  for (const SinkPlan& plan : plans) {
    try {
      prepared.push_back({plan, plan.prepare()});
    } catch (const SettingError& error) {
      throw SettingError(plan.name + ": " + error.what());
    }
  }
  return prepared;
}

}  // namespace fifomux
