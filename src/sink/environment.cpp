#include "sink/environment.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>

#include "base/text.hpp"
#include "metric/name.hpp"
#include "sink/url.hpp"

namespace fifomux {
namespace {

struct Variable {
  std::string name;
  std::string value;
  bool is_for_metrics;
};

/// The one for metrics outranks the one for all signals. An empty one counts as not set.
std::optional<Variable> find_variable(std::string_view ending) {
  for (const bool is_for_metrics : {true, false}) {
    const std::string name =
        fmt::format("OTEL_EXPORTER_OTLP_{}{}", is_for_metrics ? "METRICS_" : "", ending);
    const std::string value = value_of_variable(name);
    if (!value.empty()) return Variable{name, value, is_for_metrics};
  }
  return std::nullopt;
}

template <typename Use>
void use_variable(std::string_view ending, Use use) {
  const std::optional<Variable> variable = find_variable(ending);
  if (!variable) return;
  try {
    use(*variable);
  } catch (const SettingError& error) {
    throw SettingError(variable->name + ": " + error.what());
  }
}

std::string url_of_endpoint(const Variable& endpoint) {
  const std::string& text = endpoint.value;
  if ((!text.starts_with("http://") && !text.starts_with("https://")) ||
      text.find_first_of("?@#") != std::string::npos) {
    throw SettingError(
        "it must be http://HOST[:PORT][/PATH] or https://, with no query and no password");
  }
  SinkUrl url(text);
  std::string path = url.take_path("/");
  if (!endpoint.is_for_metrics) path += path.ends_with('/') ? "v1/metrics" : "/v1/metrics";
  return url.scheme() + "://" + url.endpoint(url.scheme() == "https" ? "443" : "80").text() + path;
}

}  // namespace

std::string value_of_variable(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value != nullptr ? boost::trim_copy(std::string(value)) : "";
}

std::vector<Tag> pairs_in_variable(const std::string& variable) {
  const std::string text = value_of_variable(variable);
  std::vector<Tag> pairs;
  for (std::string_view list = text; !list.empty();) {
    const std::string pair = boost::trim_copy(std::string(take_until(list, ',')));
    if (pair.empty()) continue;
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) throw malformed_pairs(variable);
    pairs.push_back({boost::trim_copy(pair.substr(0, equals)),
                     percent_decoded(boost::trim_copy(pair.substr(equals + 1)))});
  }
  return pairs;
}

SettingError malformed_pairs(const std::string& variable) {
  return SettingError{variable + " must hold NAME=VALUE, with commas between several"};
}

Compression parse_otlp_compression(std::string_view text) {
  if (text != "gzip" && text != "none") {
    throw SettingError(fmt::format("\"{}\" is not a kind of compression; give gzip or none", text));
  }
  return text == "gzip" ? Compression::kGzip : Compression::kNone;
}

OtlpResource otlp_resource() {
  OtlpResource resource{{"service.name", "fifomux"}};
  for (const auto& [name, value] : pairs_in_variable("OTEL_RESOURCE_ATTRIBUTES")) {
    resource[name] = value;
  }
  const std::string service = value_of_variable("OTEL_SERVICE_NAME");
  if (!service.empty()) resource["service.name"] = service;
  return resource;
}

void follow_otlp_environment(HttpSettings& http) {
  http.url = "http://localhost:4318/v1/metrics";
  http.timeout = std::chrono::seconds(10);
  http.compression = Compression::kNone;
  use_variable("PROTOCOL", [](const Variable& each) {
    if (each.value != "http/protobuf") throw SettingError("fifomux speaks only http/protobuf");
  });
  use_variable("ENDPOINT", [&](const Variable& each) { http.url = url_of_endpoint(each); });
  use_variable("TIMEOUT",
               [&](const Variable& each) { http.timeout = Duration(parse_positive(each.value)); });
  use_variable("COMPRESSION", [&](const Variable& each) {
    http.compression = parse_otlp_compression(each.value);
  });
  use_variable("CERTIFICATE", [&](const Variable& each) { http.ca_file = each.value; });
  use_variable("CLIENT_CERTIFICATE",
               [&](const Variable& each) { http.certificate_file = each.value; });
  use_variable("CLIENT_KEY", [&](const Variable& each) { http.key_file = each.value; });
  use_variable("HEADERS",
               [&](const Variable& each) { http.credentials.headers_variable = each.name; });
}

}  // namespace fifomux
