#pragma once

#include "sink/plan.hpp"

namespace fifomux {

/// The protocol's headers, with those that the credentials give now. Throws SettingError, which
/// quotes no secret.
HttpHeaders read_headers(const HttpSettings& http);

}  // namespace fifomux
