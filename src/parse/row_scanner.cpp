#include "parse/row_scanner.hpp"

#include "parse/byte_masks.hpp"
#include "parse/text.hpp"
#include "parse/time_line.hpp"

namespace fifomux {
namespace {

using Role = Layout::Role;

template <typename Buffer>
auto* room_in(Buffer& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

/// From 1 to 8 digits, read as one word.
class Digits {
 public:
  Digits(const char* start, std::size_t count)
      : bytes_((word_at(start) ^ each_byte('0')) << (8 - count) * 8) {}

  [[nodiscard]] bool valid() const {
    return (((bytes_ + each_byte(128 - 10)) | bytes_) & each_byte(0x80)) == 0;
  }
  /// Joins neighbours into pairs, fours and the whole.
  [[nodiscard]] std::int64_t value() const {
    Word sum = (bytes_ * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
    sum = (sum * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
    return static_cast<std::int64_t>(sum * (Word{10000} << 32 | 1) >> 32);
  }

 private:
  Word bytes_;
};

[[gnu::noinline]] bool read_long_integer(std::string_view text, std::int64_t& value) {
  if (text.size() > 8 && text.size() <= 16) {
    const Digits high(text.data(), text.size() - 8);
    const Digits low(text.data() + text.size() - 8, 8);
    value = high.value() * 100'000'000 + low.value();
    if (high.valid() && low.valid()) return true;
  }
  constexpr std::size_t kLongest = 20;
  const auto integer = text.size() <= kLongest ? parse_int64(text) : std::nullopt;
  value = integer.value_or(0);
  return integer.has_value();
}

[[gnu::always_inline]] inline bool read_value(std::string_view text, std::int64_t& value) {
  if (text.size() - 1 < 8) [[likely]] {
    const Digits digits(text.data(), text.size());
    if (digits.valid()) [[likely]] {
      value = digits.value();
      return true;
    }
  }
  return read_long_integer(text, value);
}

bool read_value(std::string_view text, Number& value) {
  const auto number = Number::parse(text);
  value = number.value_or(Number());
  return number.has_value();
}

std::size_t column_of(Role role, const Layout& layout) {
  return static_cast<std::size_t>(std::ranges::find(layout.roles, role) - layout.roles.begin());
}

}  // namespace

/// Returns how many rows come before the first value that is no `Value`.
template <typename Value>
std::size_t RowScanner::read_values(const Table& table, const Layout& layout,
                                    std::vector<Value>& values) {
  const std::size_t columns = layout.roles.size();
  const std::size_t per_row = layout.value_names.size();
  Value* first = room_in(values, table.rows * per_row);
  if (layout.shape == Shape::kEvent) std::fill_n(first, table.rows, Value(1));
  std::size_t rows = table.rows;
  for (std::size_t column = 0; column < columns; ++column) {
    if (layout.roles[column] != Role::kValue) continue;
    const char* const text = table.text;
    const FieldPlace* field = table.fields + column;
    Value* value = first++;
    std::size_t left = rows;
    for (; left > 0 && read_value({text + field->start, field->size}, *value); --left) {
      field += columns;
      value += per_row;
    }
    rows -= left;
  }
  return rows;
}

void RowScanner::join_keys(const Table& table, const Layout& layout) {
  const std::size_t columns = layout.roles.size();
  PerField<std::size_t> parts;
  PerField<std::size_t> details;
  for (std::size_t column = 0; column < columns; ++column) {
    if (layout.roles[column] == Role::kKey) parts.push_back(column);
    if (layout.roles[column] == Role::kDetail) details.push_back(column);
  }
  char* out = room_in(joined_keys_,
                      table.size + table.rows * columns * KeyWriter::kOverhead + Key::kReadable);
  const std::span part_columns(parts.data(), parts.size());
  const std::span detail_columns(details.data(), details.size());
  const auto [text, size, first, rows] = table;
  const FieldPlace* fields = first;
  for (std::size_t row = 0; row < rows; ++row, fields += columns) {
    KeyWriter key(out);
    for (const std::size_t at : part_columns)
      key.add_part({text + fields[at].start, fields[at].size});
    if (!detail_columns.empty()) key.begin_detail();
    for (const std::size_t at : detail_columns) {
      // A time would make every row a new one.
      const std::string_view field(text + fields[at].start, fields[at].size);
      if (!contains(field, ":") || !read_time_line(field)) key.add_to_detail(field);
    }
    keys_[row].key = key.key();
    out = key.end();
  }
  // Apart from the writing, since a load from stores that have not landed yet is slow.
  for (HashedKey& key : std::span(keys_).first(rows)) key.hash = key.key.hash();
}

void RowScanner::read_keys(const Table& table, const Layout& layout) {
  if (std::ranges::count(layout.roles, Role::kKey) != 1 || layout.has(Role::kDetail)) {
    return join_keys(table, layout);
  }
  // A key of one part needs no copy.
  const std::size_t columns = layout.roles.size();
  const char* const text = table.text;
  const FieldPlace* field = table.fields + column_of(Role::kKey, layout);
  for (HashedKey& key : std::span(keys_).first(table.rows)) {
    key = HashedKey(Key::of_one_part({text + field->start, field->size}));
    field += columns;
  }
}

ScannedRows RowScanner::read_table(Table table, const Layout& layout) {
  const std::size_t integer_rows = read_values(table, layout, integers_);
  table.rows = integer_rows == table.rows ? integer_rows : read_values(table, layout, numbers_);
  const std::size_t count = table.rows * layout.value_names.size();
  const Values values = table.rows == integer_rows
                            ? Values(std::span<const std::int64_t>(integers_).first(count))
                            : Values(std::span<const Number>(numbers_).first(count));
  read_keys(table, layout);
  const std::size_t columns = layout.roles.size();
  const std::size_t name = column_of(Role::kName, layout);
  const std::size_t named_rows = name < columns ? table.rows : 0;
  for (std::size_t row = 0; row < named_rows; ++row) {
    const FieldPlace field = table.fields[row * columns + name];
    names_[row] = {table.text + field.start, field.size};
  }
  const std::span value_names(layout.value_names.data(), layout.value_names.size());
  return {{std::span(keys_).first(table.rows), value_names, values},
          std::span(names_).first(named_rows),
          table.text,
          line_ends_.data()};
}

ScannedRows RowScanner::scan(std::string_view text, const Layout& layout, std::size_t most,
                             const ParseSettings& settings) {
  const FieldTable table{room_in(fields_, most * layout.roles.size()), line_ends_.data(), most};
  const auto* widths = std::get_if<FixedWidths>(&layout.cut);
  const std::size_t rows = widths != nullptr ? cut_fixed_widths(text, *widths, table)
                                             : cut_at_delimiters(text, layout, settings, table);
  if (rows == 0) return {};
  return read_table({text.data(), line_ends_[rows - 1], table.fields, rows}, layout);
}

void RowScanner::gather(const Fields& fields) {
  for (const std::string_view field : fields) {
    char* text = room_in(gathered_text_, gathered_size_ + field.size() + kLinePadding);
    field.copy(text + gathered_size_, field.size());
    gathered_fields_.push_back(
        {static_cast<std::uint32_t>(gathered_size_), static_cast<std::uint32_t>(field.size())});
    gathered_size_ += field.size();
  }
}

ScannedRows RowScanner::take_gathered(const Layout& layout) {
  const ScannedRows rows =
      read_table({gathered_text_.data(), std::exchange(gathered_size_, 0), gathered_fields_.data(),
                  gathered_fields_.size() / layout.roles.size()},
                 layout);
  gathered_fields_.clear();
  return rows;
}

}  // namespace fifomux
