#include "sink/credentials.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "metric/name.hpp"
#include "os/access.hpp"
#include "os/fd.hpp"
#include "sink/environment.hpp"

namespace fifomux {
namespace {

using Client = HttpClient::Settings;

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

bool has_header(const Client& client, std::string_view name) {
  return std::ranges::any_of(client.headers, [start = std::string(name) + ':'](const auto& line) {
    return boost::istarts_with(line, start);
  });
}

void keep_secret(Client& client, std::string_view text) {
  // To hide a tenant called "1" would only garble what a receiver says.
  constexpr std::size_t kShortest = 3;
  if (text.size() >= kShortest) client.secrets.emplace_back(text);
}

void add_header(Client& client, std::string_view name, std::string_view value,
                std::string_view place) {
  if (has_header(client, name) || boost::istarts_with(name, "Content-") ||
      boost::iequals(name, "Transfer-Encoding")) {
    throw SettingError(fmt::format(
        "{}: that header is set already, by fifomux or another setting; remove one", place));
  }
  client.headers.push_back(fmt::format("{}: {}", name, value));
  // A receiver may quote it without its "Bearer".
  keep_secret(client,
              boost::iequals(name, "Authorization") ? value.substr(value.find(' ') + 1) : value);
}

bool is_header(std::string_view name, std::string_view value) {
  const auto is_legal = [](char c) { return is_segment_char(c) || c == '.'; };
  return !name.empty() && std::ranges::all_of(name, is_legal) && !value.empty() &&
         !has_control(value);
}

void add_token(Client& client, const std::string& token, const std::string& place) {
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw SettingError(place + " must hold the token, and nothing else");
  }
  add_header(client, "Authorization", "Bearer " + token, place);
}

void add_basic_auth(Client& client, const std::string& path) {
  std::string pair = read_secret_file(path, "basic_auth_file");
  pair.erase(pair.find_last_not_of("\r\n") + 1);
  if (!boost::contains(pair, ":") || has_control(pair)) {
    throw SettingError(path + " must hold USER:PASSWORD, and nothing else");
  }
  add_header(client, "Authorization", "Basic " + base64_of(pair), path);
  keep_secret(client, pair.substr(pair.find(':') + 1));
}

void add_headers_of_file(Client& client, const std::string& path) {
  const std::string text = read_secret_file(path, "headers_file");
  client.lacks_headers = text.empty();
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
    add_header(client, name, trimmed(value), place);
  }
}

void add_headers_of_variable(Client& client, const std::string& variable) {
  for (const auto& [name, value] : pairs_in_variable(variable)) {
    if (!is_header(name, value)) throw malformed_pairs(variable);
    if (!has_header(client, name)) add_header(client, name, value, variable);
  }
}

}  // namespace

void Credentials::add_to(Client& client) const {
  if (token_file) {
    add_token(client, trimmed(read_secret_file(*token_file, "token_file")), *token_file);
  }
  if (basic_auth_file) add_basic_auth(client, *basic_auth_file);
  if (headers_file) add_headers_of_file(client, *headers_file);
  if (const std::string token = value_of_variable(token_variable);
      !token.empty() && !has_header(client, "Authorization")) {
    add_token(client, token, token_variable);
  }
  add_headers_of_variable(client, headers_variable);
  // Longest first: masking a short secret inside a longer one would leave the rest of that visible.
  std::ranges::sort(client.secrets, std::greater(), &std::string::size);
}

}  // namespace fifomux
