#pragma once

#include <string>

#include "sink/credentials.hpp"
#include "sink/totals/totals_format.hpp"
#include "sink/transport/http.hpp"

namespace fifomux {

/// Sets what the standard OTEL_EXPORTER_OTLP_ variables say, or else their defaults. The URL always
/// has a port. Throws SettingError.
void follow_otlp_environment(HttpSettings& http, Credentials& credentials);

/// What OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME say. Throws SettingError.
OtlpResource otlp_resource();

/// Throws SettingError.
Compression parse_otlp_compression(std::string_view text);

}  // namespace fifomux
