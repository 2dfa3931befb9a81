#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sink/http_protocol.hpp"
#include "sink/transport/http_client.hpp"
#include "sink/transport/transport.hpp"

namespace fifomux {

/// What some statuses mean in one protocol.
struct HttpRule {
  enum class Verdict : std::uint8_t {
    kTaken,
    kTooLarge,  // the batch is split, and a record that is too large alone is rejected
    // These would fail again. They differ in when the sink shows as down.
    kDropStayUp,     // never
    kDropMaybeDown,  // if the queue runs empty with nothing taken
    kBisect,         // the same, and a Bisector is to find the records at fault
    kDropGoDown,     // at once, since all of its kind would fail
    kRetry,
    kUnknown,  // it may have been taken, so only what may be repeated is retried
  };

  long first_status;
  long last_status;
  Verdict verdict;
  std::string_view meaning;
  std::optional<Repeat> only;
};

struct HttpSettings {
  HttpClient::Settings client;
  std::string url;
  std::string url_for_unrepeatable;  // they are posted apart
  /// The first that fits decides. If none does, the batch is retried.
  std::span<const HttpRule> rules;
  /// With none, a body is text, and that of a success means nothing.
  Answer (*read_answer)(long status, std::string_view body) = nullptr;
  /// A protocol that has kBisect needs this.
  RecordIdentity (*identify)(std::string_view record) = nullptr;
  Duration timeout{};
};

/// Throws SettingError if a library is missing.
TransportMaker http_transport(HttpSettings settings);

}  // namespace fifomux
