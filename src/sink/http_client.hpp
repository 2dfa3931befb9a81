#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "os/loop.hpp"
#include "sink/transport.hpp"

namespace fifomux {

/// Posts gzipped bodies, one at a time, by libcurl's multi interface inside the loop.
class HttpClient {
 public:
  struct Reply {
    long status = 0;    // 0 if there was no answer
    std::string error;  // then, why not
    bool request_sent = false;
    Duration retry_after{};
  };

  /// Throws SettingError if libcurl is missing.
  static void require_library();

  HttpClient(Loop& loop, const HttpSettings& settings, std::function<void(const Reply&)> callback);
  ~HttpClient();

  void post(const std::string& url, std::string_view body, bool repeatable);

 private:
  class Transfer;

  std::unique_ptr<Transfer> transfer_;
};

}  // namespace fifomux
