#include "sink/scrape/http_request.hpp"

#include "base/units.hpp"

#ifdef FIFOMUX_HAVE_BEAST
#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/rfc7230.hpp>
#endif

namespace fifomux {

#ifdef FIFOMUX_HAVE_BEAST

namespace {

std::string path_of(std::string target) {
  target.resize(std::min(target.find('?'), target.size()));
  if (!boost::istarts_with(target, "http://") && !boost::istarts_with(target, "https://")) {
    return target;
  }
  return target.erase(0, target.find('/', target.find("//") + 2));
}

bool accepts_gzip(boost::beast::string_view accepted) {
  const auto refuses = [](const auto& parameter) {
    return boost::iequals(parameter.first, "q") &&
           parameter.second.find_first_not_of("0.") == std::string::npos;
  };
  const boost::beast::http::ext_list codings(accepted);
  return std::any_of(codings.begin(), codings.end(), [&](const auto& coding) {
    return boost::iequals(coding.first, "gzip") &&
           std::none_of(coding.second.begin(), coding.second.end(), refuses);
  });
}

}  // namespace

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
  return {State::kComplete, std::string(request.method_string()),
          path_of(std::string(request.target())), request.version() >= 11,
          accepts_gzip(request[http::field::accept_encoding])};
}

#else

void HttpRequest::require_library() {
  throw SettingError(
      "prometheus:// needs Boost.Beast; install Boost's headers and build fifomux again");
}

HttpRequest HttpRequest::parse(std::string_view /*bytes*/) { return {State::kMalformed}; }

#endif

}  // namespace fifomux
