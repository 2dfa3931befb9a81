#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "sink/http_protocol.hpp"
#include "sink/transport/batcher.hpp"
#include "sink/transport/http_client.hpp"
#include "sink/transport/transport.hpp"

namespace fifomux {

struct HttpSettings {
  HttpClient::Settings client;
  /// Gives `client` anew, with what its files of credentials hold now. Throws SettingError.
  std::function<HttpClient::Settings()> read_client;
  std::string url;
  std::string url_for_unrepeatable;  // they are posted apart
  /// Without this, an error's body is taken for text, and a success's is ignored.
  Answer (*read_answer)(long status, std::string_view body) = nullptr;
  Batcher::Identify identify = nullptr;
  // Remedies, for wrong credentials and for a wrong path.
  std::string_view if_unauthorized;
  std::string_view if_not_found;
  Duration timeout{};
};

/// Throws SettingError if a library is missing.
TransportMaker http_transport(HttpSettings settings);

}  // namespace fifomux
