#pragma once

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

#include "base/hash.hpp"

namespace fifomux {

/// What tells a row from the others of its aggregation: any number of *parts*, which become its
/// name and its tags, and perhaps a *detail*, which does not. The detail is a whole stack, or the
/// columns that were passed over.
///
/// A Key is a view, and a key of one part can be a view of the read buffer.
class Key {
 public:
  /// This many bytes can be read from the start of any key, however short it is.
  static constexpr std::size_t kReadable = ShortText::kCapacity;

  class PartIterator;
  struct Parts;

  /// The key of a row that has none.
  Key() = default;
  /// `part` has no newline, and kReadable bytes can be read from its start.
  static Key of_one_part(std::string_view part) {
    if (part.empty()) [[unlikely]] {
      return Key({kNoBytes.data(), 1});
    }
    return Key(part);
  }
  /// From a copy of bytes(), at whose start kReadable bytes can be read too.
  static Key from_bytes(std::string_view bytes) { return Key(bytes); }

  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] Parts parts() const;
  [[nodiscard]] std::size_t part_count() const;
  [[nodiscard]] bool has_detail() const { return without_detail().size() < size(); }
  [[nodiscard]] Key without_detail() const { return Key(bytes_.substr(0, bytes_.find(kDetail))); }
  /// The frames of the detail, root first and joined by semicolons; empty if it is no stack.
  [[nodiscard]] std::string_view folded_stack() const;

  /// For each part of a key that has a stack: how many frames it is the leaf of, or nothing if it
  /// is no stack.
  using Depths = boost::container::small_vector<std::optional<std::size_t>, 4>;
  [[nodiscard]] Depths depths() const;

  /// For storing and comparing. Only this file knows what they mean.
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] bool is_short() const { return size() <= kReadable; }
  [[nodiscard]] std::uint64_t hash() const { return fifomux::hash(bytes_); }

  auto operator<=>(const Key&) const = default;

 private:
  friend class KeyBuilder;
  friend class KeyWriter;

  // The bytes are: part [LF part]... [LF LF detail]
  // A stack's detail is: ; frames LF fingerprint, and its depths unless only its last part has one.
  static constexpr char kBetweenParts = '\n';
  static constexpr std::string_view kDetail = "\n\n";
  static constexpr char kEmptyPart = '\0';
  static constexpr char kStackStart = ';';
  static constexpr char kColumnStart = ' ';
  static constexpr std::array<char, kReadable> kNoBytes{};

  explicit Key(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes_{kNoBytes.data(), 0};
};

class Key::PartIterator {
 public:
  explicit PartIterator(std::string_view rest) : rest_(rest), size_(part_size()) {}

  std::string_view operator*() const {
    return rest_.substr(0, size_ == 1 && rest_[0] == kEmptyPart ? 0 : size_);
  }
  PartIterator& operator++() {
    rest_.remove_prefix(std::min(size_ + 1, rest_.size()));
    size_ = part_size();
    return *this;
  }
  bool operator==(std::default_sentinel_t /*end*/) const { return size_ == 0; }

 private:
  [[nodiscard]] std::size_t part_size() const {
    return std::min(rest_.find(kBetweenParts), rest_.size());
  }

  std::string_view rest_;
  std::size_t size_;
};

struct Key::Parts {
  [[nodiscard]] PartIterator begin() const { return PartIterator(bytes); }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

  std::string_view bytes;
};

inline Key::Parts Key::parts() const { return {bytes_}; }

/// Makes a key of any texts, and owns its bytes. Parts come first, and then the detail.
class KeyBuilder {
 public:
  KeyBuilder() = default;
  explicit KeyBuilder(Key key) { append(key.bytes()); }

  static KeyBuilder of_one_part(std::string_view part) {
    KeyBuilder key;
    key.add_part(part);
    return key;
  }

  void clear() { size_ = 0; }
  void add_part(std::string_view part);
  /// `frames` is as Key::folded_stack() gives it. Stacks with the same frames are different keys
  /// if their `fingerprint` differs.
  void add_stack(std::string_view frames, std::uint64_t fingerprint, const Key::Depths& depths);

  /// Keeps the key apart from others with the same parts.
  void add_detail(std::string_view text);
  /// No row's key has an empty detail, so this makes the key differ from all of theirs.
  void add_empty_detail() { append(Key::kDetail); }

  /// The view lasts until the next change.
  [[nodiscard]] Key key() const { return size_ == 0 ? Key() : Key({bytes_.data(), size_}); }
  void persist(auto& archive) {
    const std::string bytes = archive.pass(std::string(key().bytes()));
    clear();
    append(bytes);
  }

 private:
  void append(std::string_view text);

  boost::container::small_vector<char, 48> bytes_;  // the key, and then room to read
  std::size_t size_ = 0;
};

/// Writes a key of a line's fields straight into a buffer. It copies in whole steps of
/// Key::kReadable, so both the fields and the buffer need that many bytes to spare.
class KeyWriter {
 public:
  /// At most this many bytes are added for each field, beyond its own.
  static constexpr std::size_t kOverhead = 3;

  explicit KeyWriter(char* out) : start_(out), end_(out) {}

  void add_part(std::string_view field) {
    if (end_ != start_) *end_++ = Key::kBetweenParts;
    if (field.empty()) *end_++ = Key::kEmptyPart;
    copy(field);
  }
  void begin_detail() { end_ = std::copy(Key::kDetail.begin(), Key::kDetail.end(), end_); }
  void add_to_detail(std::string_view field) {
    *end_++ = Key::kColumnStart;
    copy(field);
  }

  [[nodiscard]] Key key() const { return Key({start_, end_}); }
  [[nodiscard]] char* end() const { return end_; }

 private:
  void copy(std::string_view field) {
    std::size_t at = 0;
    do {
      copy_32_bytes(field.data() + at, end_ + at);
    } while ((at += Key::kReadable) < field.size());
    end_ += field.size();
  }

  char* start_;
  char* end_;
};

/// The name under which the keys that are not sent by themselves are added up.
inline constexpr std::string_view kOtherKey = "_other";

}  // namespace fifomux
