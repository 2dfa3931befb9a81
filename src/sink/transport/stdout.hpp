#pragma once

#include "sink/transport/transport.hpp"

namespace fifomux {

TransportMaker stdout_transport();

}  // namespace fifomux
