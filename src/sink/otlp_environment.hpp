#pragma once

#include <string>

#include "sink/credentials.hpp"
#include "sink/transport/http.hpp"

namespace fifomux {

/// Sets what the standard OTEL_EXPORTER_OTLP_ variables say, or else their defaults. The URL always
/// has a port. Throws SettingError.
void follow_otlp_environment(HttpSettings& http, Credentials& credentials);

/// Throws SettingError.
Compression parse_otlp_compression(std::string_view text);

}  // namespace fifomux
