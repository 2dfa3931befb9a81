#include "sink/transport/http_client.hpp"

#ifdef FIFOMUX_HAVE_CURL
#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <utility>
#include <vector>
#endif

namespace fifomux {

#ifdef FIFOMUX_HAVE_CURL

namespace {

/// libcurl and its TLS libraries would double the memory of a daemon that never speaks HTTP, so
/// they are loaded on first use.
struct Curl {
  void* library = ::dlopen(FIFOMUX_CURL_LIBRARY, RTLD_NOW);

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member
#define FIFOMUX_CURL_FUNCTION(name) \
  decltype(&::curl_##name) name = reinterpret_cast<decltype(&::curl_##name)>(find("curl_" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  FIFOMUX_CURL_FUNCTION(easy_init);
  FIFOMUX_CURL_FUNCTION(easy_setopt);
  FIFOMUX_CURL_FUNCTION(easy_getinfo);
  FIFOMUX_CURL_FUNCTION(easy_strerror);
  FIFOMUX_CURL_FUNCTION(easy_cleanup);
  FIFOMUX_CURL_FUNCTION(version_info);
  FIFOMUX_CURL_FUNCTION(multi_init);
  FIFOMUX_CURL_FUNCTION(multi_setopt);
  FIFOMUX_CURL_FUNCTION(multi_add_handle);
  FIFOMUX_CURL_FUNCTION(multi_remove_handle);
  FIFOMUX_CURL_FUNCTION(multi_socket_action);
  FIFOMUX_CURL_FUNCTION(multi_info_read);
  FIFOMUX_CURL_FUNCTION(multi_cleanup);
  FIFOMUX_CURL_FUNCTION(slist_append);
  FIFOMUX_CURL_FUNCTION(slist_free_all);
#undef FIFOMUX_CURL_FUNCTION

  [[nodiscard]] void* find(const char* name) const {
    void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr) {
      throw SettingError("HTTP needs " FIFOMUX_CURL_LIBRARY "; install libcurl");
    }
    return function;
  }
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

const char* usual_ca_file() { return curl().version_info(CURLVERSION_NOW)->cainfo; }

/// The type alone does not tell: some frameworks give any answer, even "OK", that of HTML.
bool is_web_page(const char* content_type, const std::string& body) {
  const std::string start = boost::trim_left_copy(body.substr(0, kKiB));
  return boost::istarts_with(start, "<!doctype html") || boost::istarts_with(start, "<html") ||
         (content_type != nullptr && boost::icontains(content_type, "html") &&
          boost::contains(start, "<"));
}

class CurlClient final : public HttpClient {
 public:
  CurlClient(Loop& loop, Callback callback)
      : loop_(loop),
        callback_(std::move(callback)),
        timer_(loop, [this] { act(CURL_SOCKET_TIMEOUT, 0); }) {
    curl().multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &CurlClient::on_socket);
    curl().multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl().multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &CurlClient::on_timeout);
    curl().multi_setopt(multi_, CURLMOPT_TIMERDATA, this);

    set(CURLOPT_USERAGENT, "fifomux/" FIFOMUX_VERSION);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &CurlClient::on_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_PREREQFUNCTION, &CurlClient::on_request);
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_DNS_CACHE_TIMEOUT, 0L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Otherwise giving up on a name lookup waits for it.
    set(CURLOPT_QUICK_EXIT, 1L);
#endif
  }

  ~CurlClient() override {
    cancel();
    curl().easy_cleanup(easy_);
    curl().multi_cleanup(multi_);
    curl().slist_free_all(headers_);
  }

  void post(const HttpSettings& settings, const Request& request) override {
    body_ = compress(request.body, settings.compression);
    secrets_ = settings.headers.secrets;
    error_[0] = '\0';
    reply_ = {};
    set_headers(settings);
    const bool can_repeat = request.repeat == Repeat::kHarmless;
    set(CURLOPT_URL, (can_repeat ? settings.url : settings.url_for_unrepeatable).c_str());
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(body_.size()));
    set(CURLOPT_POSTFIELDS, body_.data());
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(settings.timeout.count()));
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
    set(CURLOPT_MAXLIFETIME_CONN,
        static_cast<long>(std::chrono::ceil<std::chrono::seconds>(settings.max_age).count()));
    // libcurl repeats a request by itself if a connection that it reused turns out dead.
    set(CURLOPT_FRESH_CONNECT, can_repeat ? 0L : 1L);
    set(CURLOPT_CAINFO, settings.ca_file.empty() ? usual_ca_file() : settings.ca_file.c_str());
    set(CURLOPT_SSLCERT,
        settings.certificate_file.empty() ? nullptr : settings.certificate_file.c_str());
    set(CURLOPT_SSLKEY, settings.key_file.empty() ? nullptr : settings.key_file.c_str());
    curl().multi_add_handle(multi_, easy_);
  }

  [[nodiscard]] bool may_have_sent() const override { return reply_.may_have_sent; }
  void cancel() override { curl().multi_remove_handle(multi_, easy_); }

 private:
  static constexpr std::size_t kBodyKept = 4 * kMiB;
  static constexpr curl_off_t kLongestRetryAfter = 60;

  void set_headers(const HttpSettings& settings) {
    curl().slist_free_all(std::exchange(headers_, nullptr));
    const auto add = [&](const std::string& header) {
      headers_ = curl().slist_append(headers_, header.c_str());
    };
    for (const std::string& header : settings.headers.lines) add(header);
    if (settings.compression == Compression::kGzip) add("Content-Encoding: gzip");
    if (settings.compression == Compression::kSnappy) add("Content-Encoding: snappy");
    add("Expect:");
    set(CURLOPT_HTTPHEADER, headers_);
  }

  template <typename Value>
  void set(CURLoption option, Value value) {
    curl().easy_setopt(easy_, option, value);
  }

  template <typename Value>
  Value get(CURLINFO what) {
    Value value{};
    curl().easy_getinfo(easy_, what, &value);
    return value;
  }

  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* user) {
    auto& self = *static_cast<CurlClient*>(user);
    std::string& kept = self.reply_.body;
    kept.append(data, std::min(size, kBodyKept - kept.size()));
    return size;
  }

  /// Comes after any proxy's CONNECT, and any TLS handshake.
  static int on_request(void* user, char* /*ip*/, char* /*local_ip*/, int /*port*/,
                        int /*local_port*/) {
    static_cast<CurlClient*>(user)->reply_.may_have_sent = true;
    return CURL_PREREQFUNC_OK;
  }

  static int on_timeout(CURLM* /*multi*/, long milliseconds, void* user) {
    Timer& timer = static_cast<CurlClient*>(user)->timer_;
    milliseconds < 0 ? timer.stop() : timer.set_after(Duration(milliseconds));
    return 0;
  }

  static int on_socket(CURL* /*easy*/, curl_socket_t socket, int what, void* user,
                       void* /*unused*/) {
    auto& self = *static_cast<CurlClient*>(user);
    // Watches are stopped but kept, since this may be running inside one's own callback.
    const auto on_ready = [&self, socket](short revents) {
      self.act(socket, ((revents & (POLLIN | POLLHUP)) != 0 ? CURL_CSELECT_IN : 0) |
                           ((revents & POLLOUT) != 0 ? CURL_CSELECT_OUT : 0) |
                           ((revents & POLLERR) != 0 ? CURL_CSELECT_ERR : 0));
    };
    Watch& watch = self.watches_.try_emplace(socket, self.loop_, on_ready).first->second;
    if (what == CURL_POLL_REMOVE) {
      watch.stop();
    } else {
      watch.set(socket, static_cast<short>(((what & CURL_POLL_IN) != 0 ? POLLIN : 0) |
                                           ((what & CURL_POLL_OUT) != 0 ? POLLOUT : 0)));
    }
    return 0;
  }

  void act(curl_socket_t socket, int events) {
    int count = 0;
    curl().multi_socket_action(multi_, socket, events, &count);
    const CURLMsg* message = curl().multi_info_read(multi_, &count);
    if (message == nullptr || message->msg != CURLMSG_DONE) return;
    Reply reply{.may_have_sent = reply_.may_have_sent, .body = std::move(reply_.body)};
    // "100 Continue" is no answer, and nor is a proxy's to CONNECT.
    const long status = get<long>(CURLINFO_RESPONSE_CODE);
    reply.status = status >= 200 && reply.may_have_sent ? status : 0;
    reply.error = error_[0] != '\0' ? error_.data() : curl().easy_strerror(message->data.result);
    reply.timed_out = message->data.result == CURLE_OPERATION_TIMEDOUT;
    reply.is_web_page = is_web_page(get<const char*>(CURLINFO_CONTENT_TYPE), reply.body);
    reply.retry_after = std::chrono::seconds(
        std::clamp<curl_off_t>(get<curl_off_t>(CURLINFO_RETRY_AFTER), 0, kLongestRetryAfter));
    // The mask is as long as the secret, so that a protobuf message stays valid.
    for (const std::string& secret : secrets_) {
      boost::replace_all(reply.body, secret, std::string(secret.size(), '*'));
    }
    cancel();
    callback_(reply);
  }

  Loop& loop_;
  Callback callback_;
  Timer timer_;
  std::map<curl_socket_t, Watch> watches_;
  CURL* easy_ = curl().easy_init();
  CURLM* multi_ = curl().multi_init();
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::string body_;
  std::vector<std::string> secrets_;
  Reply reply_;
};

}  // namespace

std::unique_ptr<HttpClient> HttpClient::open(Loop& loop, const Callback& callback) {
  return std::make_unique<CurlClient>(loop, callback);
}

void HttpClient::require_library() {
  // An older one does not tell when a request begins, and every status would read as none.
  constexpr unsigned kOldest = CURL_VERSION_BITS(7, 80, 0);
  const curl_version_info_data* found = curl().version_info(CURLVERSION_NOW);
  if (found->version_num >= kOldest) return;
  throw SettingError(std::string("HTTP needs libcurl 7.80 or later, and this one is ") +
                     found->version + "; install a newer one");
}

#else

std::unique_ptr<HttpClient> HttpClient::open(Loop& /*loop*/, const Callback& /*callback*/) {
  return nullptr;
}

void HttpClient::require_library() {
  throw SettingError("HTTP needs libcurl and zlib; install them and build fifomux again");
}

#endif

}  // namespace fifomux
