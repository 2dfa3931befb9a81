#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "os/loop.hpp"
#include "sink/compression.hpp"
#include "sink/records.hpp"

namespace fifomux {

/// Posts bodies, one at a time, by libcurl's multi interface inside the loop.
class HttpClient {
 public:
  struct Settings {
    std::vector<std::string> headers;
    Compression compression = Compression::kNone;
    std::vector<std::string> secrets;  // in those headers
    bool lacks_headers = false;        // their file was empty
    std::string ca_file;
    std::string certificate_file;  // these two are the client's own
    std::string key_file;
    Duration max_age{};
  };
  struct Request {
    const std::string& url;
    std::string_view body;
    Repeat repeat;
    Duration connect_timeout;
    Duration timeout;
  };
  struct Reply {
    long status = 0;    // 0 if there was no final answer
    std::string error;  // then, why not
    bool timed_out = false;
    bool may_have_sent = false;
    bool is_web_page = false;  // so it is not from a receiver of metrics
    Duration retry_after{};
    std::string body;  // without the secrets, which a careless server may quote
  };

  /// Throws SettingError if libcurl is missing, or too old.
  static void require_library();

  HttpClient(Loop& loop, std::function<void(const Reply&)> callback);
  ~HttpClient();

  void post(const Settings& settings, const Request& request);
  /// Whether the last request has got as far as the receiver, and not just to a proxy.
  [[nodiscard]] bool may_have_sent() const;
  void cancel();

 private:
  class Transfer;

  std::unique_ptr<Transfer> transfer_;
};

}  // namespace fifomux
