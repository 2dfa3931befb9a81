#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/units.hpp"
#include "os/loop.hpp"
#include "sink/plan.hpp"
#include "sink/records.hpp"

namespace fifomux {

/// Posts bodies, one at a time, by libcurl's multi interface inside the loop.
class HttpClient {
 public:
  struct Request {
    std::string_view body;
    Repeat repeat;
    Duration timeout;  // of all of it; that of the settings is for connecting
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
  using Callback = std::function<void(const Reply&)>;

  /// Throws SettingError if libcurl is missing, or too old.
  static void require_library();

  static std::unique_ptr<HttpClient> open(Loop& loop, const Callback& callback);
  virtual ~HttpClient() = default;

  virtual void post(const HttpSettings& settings, const Request& request) = 0;
  /// Whether the last request has got as far as the receiver, and not just to a proxy.
  [[nodiscard]] virtual bool may_have_sent() const = 0;
  virtual void cancel() = 0;
};

}  // namespace fifomux
