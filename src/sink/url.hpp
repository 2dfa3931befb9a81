#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace fifomux {

struct Endpoint {
  std::string host;
  std::string port;

  [[nodiscard]] std::string text() const;
};

/// A sink's URL, from which its settings are taken one by one. All faults throw SettingError.
class SinkUrl {
 public:
  explicit SinkUrl(std::string_view text);

  /// Up to "://" or "?": `graphite`, `stdout:json`.
  [[nodiscard]] const std::string& scheme() const { return scheme_; }

  [[nodiscard]] bool has_host() const {
    return authority_ && !authority_->empty() && (*authority_)[0] != '/';
  }
  /// Call it before endpoint(), which refuses any path but "/".
  std::string take_path(std::string_view otherwise);
  /// For a URL that ends at its "://".
  void take_no_address();
  /// With no `default_port`, the URL must give one.
  Endpoint endpoint(std::string_view default_port);

  std::optional<std::string> take(std::string_view name);
  Duration take_duration(std::string_view name, Duration otherwise);
  std::size_t take_count(std::string_view name, std::size_t otherwise);

  /// Refuses whatever no call above has asked for.
  void expect_nothing_else() const;

 private:
  std::string scheme_;
  std::optional<std::string> authority_;
  std::map<std::string, std::string, std::less<>> parameters_;
  std::vector<std::string> known_;
};

}  // namespace fifomux
