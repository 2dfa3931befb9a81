#include "parse/row_run.hpp"

#include <algorithm>
#include <bit>

#include "parse/byte_masks.hpp"

namespace fifomux {
namespace {

constexpr Word kSpaces = each_byte(' ');

unsigned first_of(Word bits) { return static_cast<unsigned>(std::countr_zero(bits)); }

/// Eight bytes that should be padding, and then at least one digit.
struct PaddedDigits {
  unsigned padding;
  Word digits;  // a byte each, and 0 for the padding

  PaddedDigits(Word word, unsigned skipped)
      : padding(skipped), digits((word ^ each_byte('0')) & (~Word{0} << padding * 8)) {}
  explicit PaddedDigits(Word word)
      : PaddedDigits(word, first_of((word ^ kSpaces) | Word{1} << 63) / 8) {}

  [[nodiscard]] bool valid() const {
    return (((digits + each_byte(118)) | digits) & each_byte(0x80)) == 0;
  }

  /// Joins neighbours into pairs, fours and the whole.
  [[nodiscard]] std::int64_t value() const {
    Word sum = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
    sum = (sum * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
    return static_cast<std::int64_t>(sum * (Word{10000} << 32 | 1) >> 32);
  }
};

/// The `length` digits before `end`. The 16 bytes there must be readable.
[[gnu::always_inline]] inline bool read_digits_before(const char* end, unsigned length,
                                                      std::int64_t& value) {
  if (length - 1 >= 16) return false;
  const PaddedDigits low(word_at(end - 8), 8 - std::min(length, 8U));
  value = low.value();
  if (length <= 8) {
    [[likely]] return low.valid();
  }
  const PaddedDigits high(word_at(end - 16), 16 - length);
  value += high.value() * 100'000'000;
  return low.valid() && high.valid();
}

/// "%16lld", for a number that is not negative.
[[gnu::always_inline]] inline bool read_wide(const char* field, std::int64_t& value) {
  const Word high = word_at(field);
  if (high != kSpaces) {
    [[unlikely]] return read_digits_before(field + 16, 16 - PaddedDigits(high).padding, value);
  }
  const PaddedDigits low(word_at(field + 8));
  value = low.value();
  return low.valid();
}

/// " %8d", or " %16lld" with up to 8 digits.
template <std::size_t Width>
struct IntegerKey {
  static constexpr std::size_t kSize = 1 + Width;

  static bool read(const char* field, std::string_view& key) {
    const PaddedDigits digits(word_at(field + kSize - 8));
    key = {field + kSize - 8 + digits.padding, 8 - digits.padding};
    return field[0] == ' ' && digits.valid() && (Width == 8 || word_at(field + 1) == kSpaces);
  }
};

/// "  %-50s", for up to 48 bytes with no control byte and no two spaces together.
struct StringKey {
  static constexpr std::size_t kSize = 52;

  static bool read(const char* field, std::string_view& key) {
    constexpr auto kTwoSpaces = static_cast<std::uint16_t>(kSpaces);
    const char* text = field + 2;
    const Word spaces = bytes_between<48>(text, ' ', ' ') | ~lowest_bits(48);
    const unsigned size = first_of(spaces & spaces >> 1);
    key = {text, size};
    return load<std::uint16_t>(field) == kTwoSpaces &&
           load<std::uint16_t>(text + 48) == kTwoSpaces && (spaces & 1) == 0 &&
           ~spaces >> size == 0 && bytes_between<48>(text, 0, ' ' - 1) == 0;
  }
};

template <typename Key>
std::size_t scan_fixed(std::string_view data, std::span<Row> rows) {
  constexpr std::size_t kLineSize = Key::kSize + 18;
  const std::size_t most = std::min(rows.size(), data.size() / kLineSize);
  const char* line = data.data();
  for (std::size_t count = 0; count < most; ++count, line += kLineSize) {
    std::string_view key;
    std::int64_t value = 0;
    if (line[Key::kSize] != ' ' || line[kLineSize - 1] != '\n' ||
        !read_wide(line + Key::kSize + 1, value) || !Key::read(line, key)) {
      return count;
    }
    rows[count] = {key, value, Digest::of_padded(key)};
  }
  return most;
}

}  // namespace

std::size_t scan_printa_rows(std::string_view data, std::span<Row> rows) {
  if (const std::size_t count = scan_fixed<IntegerKey<8>>(data, rows)) return count;
  if (const std::size_t count = scan_fixed<StringKey>(data, rows)) return count;
  return scan_fixed<IntegerKey<16>>(data, rows);
}

std::size_t scan_map_rows(std::string_view data, std::string_view opening, std::span<Row> rows) {
  constexpr std::size_t kReach = 48;  // from the start of the key to the end of the line
  if (data.size() < opening.size() + kReach) return 0;
  const Digest wanted = Digest::of(opening);
  const char* line = data.data();
  const char* const last = data.data() + data.size() - opening.size() - kReach;
  std::size_t count = 0;
  for (; count < rows.size() && line <= last; ++count) {
    const char* key = line + opening.size();
    // Spaces and commas are below '-', which leaves tuples and diagnostics to the slow path. So the
    // first such byte is the space before the value, and the second is the newline.
    const Word stops = bytes_between<kReach>(key, 0, ',') | Word{3} << (kReach - 2);
    const char* space = key + first_of(stops);
    const char* end = key + first_of(stops & (stops - 1));
    const auto length = static_cast<unsigned>(end - space - 1);
    std::int64_t value = 0;
    if (Digest::of_padded({line, opening.size()}) != wanted || space - key < 3 ||
        space[-2] != ']' || space[-1] != ':' || *space != ' ' || *end != '\n' ||
        end - data.data() < (length <= 8 ? 8 : 16) || !read_digits_before(end, length, value)) {
      break;
    }
    const std::string_view text(key, static_cast<std::size_t>(space - key - 2));
    rows[count] = {text, value, Digest::of_padded(text)};
    line = end + 1;
  }
  return count;
}

std::size_t size_through(std::string_view data, const Row& row) {
  return data.find('\n', static_cast<std::size_t>(row.key.data() - data.data())) + 1;
}

/// "%16lld |%-40s %-9lld".
std::size_t scan_buckets(std::string_view data, std::span<PlainBucket> buckets) {
  const std::size_t most = std::min(buckets.size(), data.size() / PlainBucket::kLineSize);
  const char* line = data.data();
  for (std::size_t count = 0; count < most; ++count, line += PlainBucket::kLineSize) {
    // From the bar to the end of the line, but for the first two of the bar's 40 columns.
    const char* rest = line + 20;
    const Word spaces = bytes_between<48>(rest, ' ', ' ');
    const Word bar = spaces | bytes_between<48>(rest, '@', '@');
    const unsigned length = first_of(spaces >> 39 | Word{1} << 9);
    const auto is_bar = [](char c) { return (c == ' ') != (c == '@'); };
    if (line[16] != ' ' || line[17] != '|' || !is_bar(line[18]) || !is_bar(line[19]) ||
        line[58] != ' ' || line[68] != '\n' || (~bar & lowest_bits(38)) != 0 ||
        spaces >> (39 + length) != lowest_bits(9 - length) ||
        !read_wide(line, buckets[count].label) ||
        !read_digits_before(line + 59 + length, length, buckets[count].count)) {
      return count;
    }
  }
  return most;
}

}  // namespace fifomux
