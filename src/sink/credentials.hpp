#pragma once

#include <optional>
#include <string>

#include "sink/transport/http_client.hpp"

namespace fifomux {

/// Where an HTTP sink's secret headers come from. No error message quotes their values.
struct Credentials {
  std::optional<std::string> token_file;
  std::optional<std::string> basic_auth_file;
  std::optional<std::string> headers_file;
  // In the environment, for what no file gives.
  std::string token_variable;
  std::string headers_variable;  // a=1,b=2, with %XX in the values

  /// Reads them, and adds the headers. Throws SettingError.
  void add_to(HttpClient::Settings& client) const;
};

}  // namespace fifomux
