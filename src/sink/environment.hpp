#pragma once

#include <string>
#include <vector>

#include "metric/point.hpp"
#include "sink/plan.hpp"
#include "sink/totals/totals_format.hpp"

// What sinks take from variables of the environment, as OpenTelemetry writes them.

namespace fifomux {

/// Trimmed, and empty if it is not set.
std::string value_of_variable(const std::string& variable);
/// Reads a=1,b=2, with %XX in the values. Throws SettingError, which quotes nothing.
std::vector<Tag> pairs_in_variable(const std::string& variable);
SettingError malformed_pairs(const std::string& variable);

/// Sets what the standard OTEL_EXPORTER_OTLP_ variables say, or else their defaults. The URL always
/// has a port. Throws SettingError.
void follow_otlp_environment(HttpSettings& http);

/// What OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME say. Throws SettingError.
OtlpResource otlp_resource();

/// Throws SettingError.
Compression parse_otlp_compression(std::string_view text);

}  // namespace fifomux
