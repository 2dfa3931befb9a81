#include "sink/credentials.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "base/text.hpp"
#include "metric/name.hpp"
#include "os/access.hpp"
#include "os/fd.hpp"
#include "sink/environment.hpp"

namespace fifomux {
namespace {

std::string trimmed(std::string_view text) { return boost::trim_copy(std::string(text)); }

std::string read_secret_file(const std::string& path, std::string_view parameter) {
  std::string text;
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || !read_all(file.get(), text)) {
    throw SettingError(
        fmt::format("cannot read the {} {}: {}", parameter, path, path_error(path, errno)));
  }
  return text;
}

bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

std::string base64_of(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Digits(bytes.data()), Digits(bytes.data() + bytes.size()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

bool has_header(const HttpHeaders& headers, std::string_view name) {
  return std::ranges::any_of(headers.lines, [start = std::string(name) + ':'](const auto& line) {
    return boost::istarts_with(line, start);
  });
}

void keep_secret(HttpHeaders& headers, std::string_view text) {
  // To hide a tenant called "1" would only garble what a receiver says.
  constexpr std::size_t kShortest = 3;
  if (text.size() >= kShortest) headers.secrets.emplace_back(text);
}

void add_header(HttpHeaders& headers, std::string_view name, std::string_view value,
                std::string_view place) {
  if (has_header(headers, name) || boost::istarts_with(name, "Content-") ||
      boost::iequals(name, "Transfer-Encoding")) {
    throw SettingError(fmt::format(
        "{}: that header is set already, by fifomux or another setting; remove one", place));
  }
  headers.lines.push_back(fmt::format("{}: {}", name, value));
  // A receiver may quote it without its "Bearer".
  keep_secret(headers,
              boost::iequals(name, "Authorization") ? value.substr(value.find(' ') + 1) : value);
}

bool is_header(std::string_view name, std::string_view value) {
  const auto is_legal = [](char c) { return is_segment_char(c) || c == '.'; };
  return !name.empty() && std::ranges::all_of(name, is_legal) && !value.empty() &&
         !has_control(value);
}

void add_token(HttpHeaders& headers, const std::string& token, const std::string& place) {
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw SettingError(place + " must hold the token, and nothing else");
  }
  add_header(headers, "Authorization", "Bearer " + token, place);
}

void add_basic_auth(HttpHeaders& headers, const std::string& path) {
  std::string pair = read_secret_file(path, "basic_auth_file");
  pair.erase(pair.find_last_not_of("\r\n") + 1);
  if (!boost::contains(pair, ":") || has_control(pair)) {
    throw SettingError(path + " must hold USER:PASSWORD, and nothing else");
  }
  add_header(headers, "Authorization", "Basic " + base64_of(pair), path);
  keep_secret(headers, pair.substr(pair.find(':') + 1));
}

void add_headers_of_file(HttpHeaders& headers, const std::string& path) {
  const std::string text = read_secret_file(path, "headers_file");
  headers.file_was_empty = text.empty();
  std::size_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string line = trimmed(take_until(rest, '\n'));
    const std::string place = fmt::format("{}:{}", path, ++number);
    std::string_view value = line;
    if (value.empty() || value.starts_with('#')) continue;
    const std::string_view name = take_until(value, ':');
    if (!is_header(name, trimmed(value))) {
      throw SettingError(place + ": write each header as NAME: VALUE");
    }
    add_header(headers, name, trimmed(value), place);
  }
}

void add_headers_of_variable(HttpHeaders& headers, const std::string& variable) {
  for (const auto& [name, value] : pairs_in_variable(variable)) {
    if (!is_header(name, value)) throw malformed_pairs(variable);
    if (!has_header(headers, name)) add_header(headers, name, value, variable);
  }
}

}  // namespace

HttpHeaders read_headers(const HttpSettings& http) {
  const Credentials& from = http.credentials;
  HttpHeaders headers{http.protocol_headers};
  if (from.token_file) {
    add_token(headers, trimmed(read_secret_file(*from.token_file, "token_file")), *from.token_file);
  }
  if (from.basic_auth_file) add_basic_auth(headers, *from.basic_auth_file);
  if (from.headers_file) add_headers_of_file(headers, *from.headers_file);
  if (const std::string token = value_of_variable(from.token_variable);
      !token.empty() && !has_header(headers, "Authorization")) {
    add_token(headers, token, from.token_variable);
  }
  add_headers_of_variable(headers, from.headers_variable);
  // Longest first: masking a short secret inside a longer one would leave the rest of that visible.
  std::ranges::sort(headers.secrets, std::greater(), &std::string::size);
  return headers;
}

}  // namespace fifomux
