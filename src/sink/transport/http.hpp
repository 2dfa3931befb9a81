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
    // These four drop records, as a retry would fail too. The sink then shows as down:
    kDropStayUp,     // never
    kDropMaybeDown,  // if the queue runs empty with nothing taken
    kBisect,         // the same, but only the records at fault are dropped
    kDropGoDown,     // at once, since every such request would fail
    kRetry,
    kUnknown,  // it may have been taken, so only what may be repeated is retried
  };

  long first_status;
  long last_status;
  Verdict verdict;
  std::string_view meaning;
  std::optional<Repeat> only;  // if set, the rule is only for batches of such records
};

struct HttpSettings {
  HttpClient::Settings client;
  std::string url;
  std::string url_for_unrepeatable;  // they are posted apart
  /// The first that fits decides. If none does, the batch is retried.
  std::span<const HttpRule> rules;
  /// Without this, an error's body is taken for text, and a success's is ignored.
  Answer (*read_answer)(long status, std::string_view body) = nullptr;
  /// A protocol that has kBisect needs this.
  RecordIdentity (*identify)(std::string_view record) = nullptr;
  Duration timeout{};
};

/// Throws SettingError if a library is missing.
TransportMaker http_transport(HttpSettings settings);

}  // namespace fifomux
