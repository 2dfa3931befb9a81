#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "aggregate/settings.hpp"
#include "parse/settings.hpp"

namespace fifomux {

enum class InputKind : std::uint8_t {
  kFifo,
  kPipe,  // ends, but is written as time goes by
  kFile,
  kFollowed,  // a file that is read as it grows
};

struct PipelineSettings {
  Origin origin;
  ParseSettings parse;
  WindowSettings window;
  Bytes memory = kGiB;
  Duration stale_after{};    // zero for never
  bool explain = false;      // to the log
  std::string matched_name;  // by which its rules were chosen
  /// The names of the network sinks, or if there is none, of all the sinks.
  std::vector<std::string> receivers;
  bool has_local_sink = false;  // one that does not send over the network

  /// Sets what follows from the kind of the input.
  PipelineSettings& suit(InputKind kind) {
    window.live = kind != InputKind::kFile;
    // Of a live input, all sinks get the same windows.
    has_local_sink &= !window.live;
    return *this;
  }

  bool operator==(const PipelineSettings&) const = default;
};

/// How late an input's bytes can come when nothing is wrong.
inline Duration usual_delay(InputKind kind) {
  if (kind == InputKind::kFile) return Duration::max();
  // NFS may show a file's old size for this long.
  return kind == InputKind::kFollowed ? std::chrono::minutes(1) : Duration::zero();
}

}  // namespace fifomux
