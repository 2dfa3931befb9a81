#include "parse/row_run.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "metric/hash.hpp"
#include "parse/text.hpp"

namespace fifomux {
namespace {

using Word = std::uint64_t;

constexpr Word each_byte(unsigned char byte) { return Word{0x0101010101010101} * byte; }
constexpr Word kSpaces = each_byte(' ');
constexpr Word kTopBits = each_byte(0x80);

/// Eight bytes, with the first one lowest.
Word word_at(const char* bytes) {
  const auto word = load<Word>(bytes);
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

unsigned first_byte(Word bits) { return static_cast<unsigned>(std::countr_zero(bits)) / 8; }

/// The top bit of each byte that is below `limit`, which is at most 128.
Word bytes_below(Word word, unsigned char limit) {
  return ~(((word & ~kTopBits) + each_byte(128 - limit)) | word) & kTopBits;
}

Word bytes_equal(Word word, unsigned char byte) { return bytes_below(word ^ each_byte(byte), 1); }

/// Eight bytes that should be spaces, then at least one digit.
struct PaddedDigits {
  unsigned padding;
  Word digits;  // a byte each, and 0 for the padding

  explicit PaddedDigits(Word word, unsigned skipped)
      : padding(skipped), digits((word ^ each_byte('0')) & (~Word{0} << padding * 8)) {}
  explicit PaddedDigits(Word word)
      : PaddedDigits(word, first_byte((word ^ kSpaces) | Word{1} << 63)) {}

  [[nodiscard]] bool valid() const {
    return (((digits + each_byte(118)) | digits) & kTopBits) == 0;
  }

  /// Joins neighbours into pairs, fours and the whole.
  [[nodiscard]] std::int64_t value() const {
    Word sum = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
    sum = (sum * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
    return static_cast<std::int64_t>(sum * (Word{10000} << 32 | 1) >> 32);
  }
};

/// " %16lld" and a newline, for a value that is not negative.
constexpr std::size_t kValueSize = 18;
[[gnu::always_inline]] inline bool read_value(const char* field, std::int64_t& value) {
  if (field[0] != ' ' || field[kValueSize - 1] != '\n') return false;
  const Word high_word = word_at(field + 1);
  if (high_word == kSpaces) [[likely]] {
    const PaddedDigits low(word_at(field + 9));
    value = low.value();
    return low.valid();
  }
  const PaddedDigits high(high_word);
  const PaddedDigits low(word_at(field + 9), 0);
  value = high.value() * 100'000'000 + low.value();
  return high.valid() && low.valid();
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

/// "  %-50s", for up to 48 bytes of text with no control byte and no two spaces together.
struct StringKey {
  static constexpr std::size_t kSize = 52;

  static bool read(const char* field, std::string_view& key) {
    const char* text = field + 2;
    if (field[0] != ' ' || field[1] != ' ' || text[0] == ' ') return false;
    if (text[48] != ' ' || text[49] != ' ') return false;
    // The key ends at the first two spaces. Most are short, so two words are tried at once.
    for (std::size_t at = 0; at < 48; at += 16) {
      const Word first = word_at(text + at);
      const Word second = word_at(text + at + 8);
      const Word first_gaps =
          bytes_below((first ^ kSpaces) | (word_at(text + at + 1) ^ kSpaces), 1);
      const Word second_gaps =
          bytes_below((second ^ kSpaces) | (word_at(text + at + 9) ^ kSpaces), 1);
      if ((bytes_below(first, ' ') | bytes_below(second, ' ')) != 0) return false;
      if ((first_gaps | second_gaps) == 0) continue;

      const unsigned in_first = first_byte(first_gaps);
      const std::size_t size = at + in_first + (in_first / 8) * first_byte(second_gaps);
      key = {text, size};
      // What follows must be padding. The words overlap so as to need no branch on the size.
      Word other = (word_at(text + std::min<std::size_t>(size, 42)) ^ kSpaces) &
                   (~Word{0} << (size - std::min<std::size_t>(size, 42)) * 8);
      other |= (word_at(text + std::min<std::size_t>(size + 8, 43)) ^ kSpaces) & -Word{size < 43};
      for (std::size_t rest = at + 16; rest < 48; rest += 8)
        other |= word_at(text + rest) ^ kSpaces;
      return other == 0;
    }
    return false;
  }
};

template <typename Key>
std::size_t scan_fixed(std::string_view data, std::span<Row> rows) {
  constexpr std::size_t kLineSize = Key::kSize + kValueSize;
  const std::size_t most = std::min(rows.size(), data.size() / kLineSize);
  const char* line = data.data();
  std::size_t count = 0;
  for (; count < most; ++count, line += kLineSize) {
    Row& row = rows[count];
    if (!read_value(line + Key::kSize, row.value) || !Key::read(line, row.key)) break;
  }
  return count;
}

}  // namespace

std::size_t scan_printa_rows(std::string_view data, std::span<Row> rows) {
  if (const std::size_t count = scan_fixed<IntegerKey<8>>(data, rows)) return count;
  if (const std::size_t count = scan_fixed<StringKey>(data, rows)) return count;
  return scan_fixed<IntegerKey<16>>(data, rows);
}

std::size_t scan_map_rows(std::string_view data, std::string_view opening, std::span<Row> rows) {
  // A key is looked for in so many bytes, and then come "]: ", 8 digits and a newline.
  constexpr std::size_t kLongestKey = 64;
  const std::size_t reach = std::max<std::size_t>(opening.size(), 8) + kLongestKey + 12;
  const std::size_t head_size = std::min<std::size_t>(opening.size(), 8);
  if (data.size() < reach || !data.starts_with(opening)) return 0;
  const Word head_mask = ~Word{0} >> (8 - head_size) * 8;
  const Word head = word_at(data.data()) & head_mask;
  const std::size_t tail_at = opening.size() - head_size;
  const Word tail = word_at(data.data() + tail_at) & head_mask;

  const char* line = data.data();
  const char* const last = data.data() + data.size() - reach;
  std::size_t count = 0;
  for (; count < rows.size() && line <= last; ++count) {
    if ((word_at(line) & head_mask) != head || (word_at(line + tail_at) & head_mask) != tail) break;
    if (tail_at > 8 && std::memcmp(line, opening.data(), tail_at) != 0) break;
    const char* key = line + opening.size();
    // Spaces and commas are below '-', so this leaves tuples and diagnostics to the slow path.
    std::size_t size = 0;
    Word stops = 0;
    for (; size < kLongestKey; size += 8) {
      stops = bytes_below(word_at(key + size), '-');
      if (stops != 0) break;
    }
    size += first_byte(stops);
    if (stops == 0 || size < 3 || std::memcmp(key + size - 2, "]: ", 3) != 0) break;

    const char* digits = key + size + 1;
    const Word word = word_at(digits);
    const unsigned length = first_byte(bytes_equal(word, '\n'));
    if (length == 0 || digits[length] != '\n') break;
    const PaddedDigits value(word << (8 - length) * 8, 8 - length);
    if (!value.valid()) break;
    rows[count] = {{key, size - 2}, value.value()};
    line = digits + length + 1;
  }
  return count;
}

std::size_t size_through(std::string_view data, const Row& row) {
  return data.find('\n', static_cast<std::size_t>(row.key.data() - data.data())) + 1;
}

}  // namespace fifomux
