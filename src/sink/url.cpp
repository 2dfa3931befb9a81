#include "sink/url.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "metric/name.hpp"

namespace fifomux {

SinkUrl::SinkUrl(std::string_view text) {
  const std::string_view place = take_until(text, '?');
  const std::size_t slashes = place.find("://");
  scheme_ = place.substr(0, slashes);
  if (slashes != std::string_view::npos) authority_ = place.substr(slashes + 3);
  while (!text.empty()) {
    std::string_view value = take_until(text, '&');
    const std::string_view name = take_until(value, '=');
    parameters_[std::string(name)] = value;
  }
  // No message repeats the URL, so that a secret put there by mistake goes no further.
  if (parameters_.contains("token") || parameters_.contains("password") ||
      place.find('@') != std::string_view::npos) {
    throw SettingError(
        "a token or password in a URL would show in ps(1); use ?token_file=FILE or "
        "?basic_auth_file=FILE, or for Wavefront set WAVEFRONT_TOKEN");
  }
}

std::string Endpoint::text() const {
  return host.find(':') == std::string::npos ? host + ":" + port : "[" + host + "]:" + port;
}

std::string SinkUrl::take_path(std::string_view otherwise) {
  const std::size_t start = authority_ ? authority_->find('/') : std::string::npos;
  if (!authority_ || start == std::string::npos) return std::string(otherwise);
  const std::string path = authority_->substr(start);
  authority_->resize(start);
  if (!std::ranges::all_of(path, [](char c) { return c > ' ' && c <= '~' && c != '#'; })) {
    throw SettingError("its path has a character that no URL can; write that as %XX");
  }
  return path == "/" ? std::string(otherwise) : path;
}

void SinkUrl::take_no_address() {
  if (std::exchange(authority_, std::nullopt) != "") {
    throw SettingError(fmt::format("write {0}://HOST[:PORT][/PATH], or just {0}://", scheme_));
  }
}

Endpoint SinkUrl::endpoint(std::string_view default_port) {
  const std::string authority = std::exchange(authority_, std::nullopt).value_or("");
  std::string_view rest = authority;
  if (rest.ends_with('/')) rest.remove_suffix(1);
  const bool bracketed = rest.starts_with('[') && rest.find(']') != std::string_view::npos;
  const std::size_t host_size =
      bracketed ? rest.find(']') + 1 : std::min(rest.find(':'), rest.size());
  const std::string_view host =
      bracketed ? rest.substr(1, host_size - 2) : rest.substr(0, host_size);
  rest.remove_prefix(host_size);
  const std::string_view port = rest.empty() ? default_port : rest.substr(1);

  const bool host_ok = !host.empty() && std::ranges::all_of(host, [](char c) {
    return is_segment_char(c) || c == '.' || c == ':' || c == '%';
  });
  const std::int64_t number = parse_int64(port).value_or(0);
  if (!host_ok || (!rest.empty() && rest[0] != ':') || number < 1 || number > 65535) {
    throw SettingError(fmt::format(
        "\"{}\" is not a host and a port from 1 to 65535; write {}://HOST{}, with an IPv6 address "
        "in brackets",
        authority, scheme_, default_port.empty() ? ":PORT" : "[:PORT]"));
  }
  return {std::string(host), std::to_string(number)};
}

std::optional<std::string> SinkUrl::take(std::string_view name) {
  known_.emplace_back(name);
  const auto found = parameters_.find(name);
  if (found == parameters_.end()) return std::nullopt;
  return std::move(parameters_.extract(found).mapped());
}

Duration SinkUrl::take_duration(std::string_view name, Duration otherwise) {
  const auto text = take(name);
  const Duration duration = text ? parse_duration(*text) : otherwise;
  if (duration == Duration::zero()) throw SettingError(fmt::format("{} must be above zero", name));
  return duration;
}

std::size_t SinkUrl::take_count(std::string_view name, std::size_t otherwise) {
  const auto text = take(name);
  return text ? parse_positive(*text) : otherwise;
}

void SinkUrl::expect_nothing_else() const {
  if (authority_) throw SettingError(fmt::format("{0} has no address; write just {0}", scheme_));
  if (parameters_.empty()) return;
  throw SettingError(
      fmt::format("{} has no parameter \"{}\"; it takes {}", scheme_, parameters_.begin()->first,
                  known_.empty() ? "none" : fmt::format("{}", fmt::join(known_, ", "))));
}

}  // namespace fifomux
