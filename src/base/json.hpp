#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fifomux {

/// Appends `text` as a JSON string, with its quotes.
void append_json(std::string& out, std::string_view text);

/// Writes an object, one member after another.
class JsonObject {
 public:
  /// `value` is JSON already.
  JsonObject& raw(std::string_view name, std::string_view value) {
    append_json(text_ += text_.empty() ? "" : ",", name);
    text_.append(":").append(value);
    return *this;
  }
  JsonObject& text(std::string_view name, std::string_view value) {
    std::string quoted;
    append_json(quoted, value);
    return raw(name, quoted);
  }
  JsonObject& text_or_null(std::string_view name, std::string_view value) {
    return value.empty() ? raw(name, "null") : text(name, value);
  }
  JsonObject& flag(std::string_view name, bool value) {
    return raw(name, value ? "true" : "false");
  }
  JsonObject& count(std::string_view name, std::uint64_t value) {
    return raw(name, std::to_string(value));
  }
  template <typename Counts>
  JsonObject& counts(std::string_view name, const Counts& by_reason) {
    JsonObject object;
    for (const auto& [reason, number] : by_reason) object.count(reason, number);
    return raw(name, object.str());
  }
  [[nodiscard]] std::string str() const { return '{' + text_ + '}'; }

 private:
  std::string text_;
};

}  // namespace fifomux
