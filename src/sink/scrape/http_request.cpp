#include "sink/scrape/http_request.hpp"

#include "metric/units.hpp"

#ifdef FIFOMUX_HAVE_BEAST
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#endif

namespace fifomux {

#ifdef FIFOMUX_HAVE_BEAST

void HttpRequest::require_library() {}

HttpRequest HttpRequest::parse(std::string_view bytes) {
  namespace http = boost::beast::http;
  http::request_parser<http::empty_body> parser;
  parser.header_limit(kMaxSize);
  boost::beast::error_code error;
  parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  if (error == http::error::need_more) {
    return {bytes.size() < kMaxSize ? State::kIncomplete : State::kTooLarge};
  }
  if (error) return {error == http::error::header_limit ? State::kTooLarge : State::kMalformed};

  const auto& request = parser.get();
  const std::string target(request.target());
  return {State::kComplete, std::string(request.method_string()),
          target.substr(0, target.find('?')), request.version() >= 11};
}

#else

void HttpRequest::require_library() {
  throw SettingError(
      "prometheus:// needs Boost.Beast; install Boost's headers and build fifomux again");
}

HttpRequest HttpRequest::parse(std::string_view /*bytes*/) { return {State::kMalformed}; }

#endif

}  // namespace fifomux
