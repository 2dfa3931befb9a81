#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/number.hpp"

namespace fifomux {

/// Saved bytes that cannot be loaded. Its text completes a sentence, as "is damaged" does.
struct ArchiveError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Archive;

/// Loads the parts of a state that release 2 saved in another form. See state/release2.cpp.
struct Release2 {
  struct Reader;
  template <typename Value>
  static void load(Archive& archive, Value& value);
};

/// Saves values as bytes, or loads them again. A type lists its members just once, for both
/// directions, in a `persist(archive)` that calls `archive(member, ...)`.
///
/// Values are known by their order alone, and enums by their numbers. So any change to a persist()
/// is a new version of its format, and must still load the old, as Release2 does.
/// An enum that is saved must name its last value kMaxValue too.
class Archive {
 public:
  struct Format {
    std::string_view name;
    unsigned version;
  };

  /// For saving.
  explicit Archive(Format format);
  /// For loading what take() gave, in this version or an earlier one. `saved` must outlive it.
  /// Loading throws ArchiveError.
  Archive(Format format, std::string_view saved);

  /// These two have only the values, for bytes that are never stored.
  Archive() = default;
  static Archive of_values(std::string_view saved) {
    Archive archive;
    archive.is_loading_ = true;
    archive.unread_ = saved;
    return archive;
  }

  [[nodiscard]] bool has_unread() const { return !unread_.empty(); }
  [[nodiscard]] bool is_loading() const { return is_loading_; }
  /// Ask only while a format that has changed since then is being saved or loaded.
  [[nodiscard]] bool is_of_release_2() const { return version_ == 1; }
  /// Ends the saving. Returns a line that names the format, then the values, then a checksum.
  std::string take();
  /// Ends the loading, which must have left no bytes.
  void finish() const { require(unread_.empty()); }

  template <typename... Values>
  void operator()(Values&... values) {
    (one(values), ...);
  }
  /// For a value that is not a member. Saves and returns it, or when loading returns the saved one.
  template <typename Value>
  Value pass(Value value) {
    one(value);
    return value;
  }
  /// The same for the number of items that follow, which is checked against the bytes that are
  /// left.
  std::size_t pass_count(std::size_t count);
  /// Throws ArchiveError unless `is_valid`.
  static void require(bool is_valid);

 private:
  void whole_number(Int128& value);
  void one(std::string& text);
  void one(double& value) {
    value = std::bit_cast<double>(pass(std::bit_cast<std::int64_t>(value)));
  }
  void one(std::monostate& /*nothing*/) {}

  template <typename Rep, typename Period>
  void one(std::chrono::duration<Rep, Period>& duration) {
    duration = std::chrono::duration<Rep, Period>(pass(duration.count()));
  }
  template <typename Clock, typename Length>
  void one(std::chrono::time_point<Clock, Length>& time) {
    time = std::chrono::time_point<Clock, Length>(pass(time.time_since_epoch()));
  }
  /// A steady time means nothing after a reboot.
  void one(std::chrono::steady_clock::time_point& time) = delete;

  template <typename First, typename Second>
  void one(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <typename Value>
  void one(std::optional<Value>& value) {
    if (!pass(value.has_value())) return value.reset();
    one(value ? *value : value.emplace(Value()));
  }
  template <typename Value>
  void one(std::unique_ptr<Value>& value) {
    if (!pass(value != nullptr)) return value.reset();
    if (!value) value = std::make_unique<Value>();
    one(*value);
  }
  template <typename... Kinds>
  void one(std::variant<Kinds...>& value) {
    const std::size_t index = pass(value.index());
    require(index < sizeof...(Kinds));
    std::size_t at = 0;
    ((at++ == index && is_loading_ ? void(value = Kinds()) : void()), ...);
    std::visit([this](auto& held) { this->one(held); }, value);
  }

  template <typename Value>
  void one(Value& value) {
    if constexpr (requires { value.persist(*this); }) {
      value.persist(*this);
    } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value> ||
                         std::is_same_v<Value, Int128>) {
      auto whole = static_cast<Int128>(value);  // NOLINT(bugprone-signed-char-misuse): a number
      whole_number(whole);
      if constexpr (std::is_enum_v<Value>) {
        require(whole >= 0 && whole <= static_cast<Int128>(Value::kMaxValue));
      }
      value = static_cast<Value>(whole);
      require(static_cast<Int128>(value) == whole);  // NOLINT(bugprone-signed-char-misuse)
    } else if constexpr (requires { typename Value::mapped_type; }) {
      sorted<std::pair<typename Value::key_type, typename Value::mapped_type>>(value);
    } else if constexpr (requires { typename Value::key_type; }) {
      sorted<typename Value::key_type>(value);
    } else {
      if constexpr (requires { value.resize(0); }) value.resize(pass_count(value.size()));
      for (auto& item : value) one(item);
    }
  }
  template <typename Item, typename Items>
  void sorted(Items& items) {
    std::size_t count = pass_count(items.size());
    if (!is_loading_) {
      for (const auto& item : items) pass<Item>(item);
      return;
    }
    for (items.clear(); count > 0; --count) items.insert(pass(Item()));
  }

  bool is_loading_ = false;
  unsigned version_ = 0;  // if there is no format
  std::string saved_;
  std::string_view unread_;
};

}  // namespace fifomux
