#include "parse/scan/row_scanner.hpp"

#include <algorithm>
#include <type_traits>
#include <variant>

#include "parse/cells/digits.hpp"
#include "parse/cells/time_line.hpp"

namespace fifomux {

/// How the values of one column are spelled.
struct ValueFormat {
  bool is_listed;
  bool may_lack;  // a line that has only been scanned may be a rule, such as "---- --"
  const TableCells::Cell* cell;  // if it stands under a header
  /// What to make of the greatest integer, which is how DTrace prints a cleared min().
  std::int64_t greatest;
  bool is_plain;  // digits and a point mean just what they say
};

namespace {

using Role = Layout::Role;

template <typename Buffer>
auto* room_in(Buffer& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

ValueFormat format_of(std::size_t column, const Layout& layout, bool is_checked) {
  const auto* cells = std::get_if<TableCells>(&layout.cut);
  const auto* delimiters = std::get_if<Delimiters>(&layout.cut);
  const bool is_dtrace2wf =
      delimiters != nullptr && delimiters->kind == Delimiters::Kind::kUnsigned;
  const TableCells::Cell* cell = cells != nullptr ? &cells->cells[column] : nullptr;
  return {layout.is_listed, is_checked, cell, is_dtrace2wf ? INT64_MAX : Values::kAbsent,
          cell == nullptr || (cell->mark != DecimalMark::kComma && !cell->has_notes())};
}

[[gnu::always_inline]] inline bool read_value(std::string_view text, const ValueFormat& format,
                                              std::int64_t& value) {
  if (text.size() - 1 < 8) [[likely]] {
    return read_integer(text, value);
  }
  if (!read_long_integer(text, value)) return false;
  if (value == INT64_MAX) value = format.greatest;
  return true;
}

[[gnu::noinline]] bool read_unusual_value(std::string_view text, const ValueFormat& format,
                                          Number& value) {
  const bool is_cell = format.is_listed && (format.may_lack || !is_placeholder(text));
  const auto number = format.cell != nullptr ? format.cell->read(text)
                      : is_cell              ? read_cell(text, {})
                                             : Number::parse(text);
  value = number == Number(INT64_MAX) ? Number(format.greatest) : number.value_or(Number());
  return number.has_value();
}

[[gnu::always_inline]] inline bool read_value(std::string_view text, const ValueFormat& format,
                                              Number& value) {
  return (format.is_plain && read_short_decimal(text, value)) ||
         read_unusual_value(text, format, value);
}

/// Hashes keys from `first` on while they have 1 to `Width` bytes, and returns the next index.
template <std::size_t Width, typename BytesAt>
std::size_t hash_short_keys(std::span<HashedKey> keys, std::size_t first, BytesAt bytes_at) {
  return run_hot([=, hash = ShortTextHash<Width>()](auto /*cpu*/) {
    std::size_t index = first;
    for (; index < keys.size(); ++index) {
      const std::string_view bytes = bytes_at(index);
      if (bytes.size() - 1 >= Width) break;
      HashedKey& key = keys[index];
      key.digest.read(bytes.data(), bytes.size());
      key.hash = hash(key.digest, bytes.size());
      key.key = Key::from_bytes(bytes);
    }
    return index;
  });
}

/// Fills `keys` with what `key_at` returns for each index. Unless that is empty, `bytes_at` returns
/// its bytes.
template <typename BytesAt, typename KeyAt>
void hash_keys(std::span<HashedKey> keys, BytesAt bytes_at, KeyAt key_at) {
  // One choice of width for the rest of the batch, since a branch for each key would be
  // mispredicted.
  for (std::size_t index = hash_short_keys<16>(keys, 0, bytes_at); index < keys.size();) {
    keys[index] = HashedKey(key_at(index));
    index = hash_short_keys<ShortText::kCapacity>(keys, index + 1, bytes_at);
  }
}

/// In a key's detail, a time would make every row a new one.
[[gnu::noinline]] bool is_time(std::string_view field) {
  return contains(field, ":") && read_time_line(field);
}

/// Takes the quotes off the fields. Returns how many rows come before one in which a quote has
/// another place, so that it may have been cut wrongly.
std::size_t unquote(std::string_view text, std::span<FieldPlace> fields, std::size_t columns) {
  const bool has_any = contains(text, "\"") || contains(text, "'");
  for (std::size_t index = 0; has_any && index < fields.size(); ++index) {
    const std::string_view bare =
        without_quotes(text.substr(fields[index].start, fields[index].size));
    if (bare.starts_with('"')) return index / columns;
    fields[index] = {static_cast<std::uint32_t>(bare.data() - text.data()),
                     static_cast<std::uint32_t>(bare.size())};
  }
  return fields.size() / columns;
}

bool may_have_quotes(const Layout& layout) { return layout.is_listed && !layout.default_widths; }

std::size_t column_of(Role role, const Layout& layout) {
  return static_cast<std::size_t>(std::ranges::find(layout.roles, role) - layout.roles.begin());
}

}  // namespace

/// Returns how many rows come before the first value that is no `Value`.
template <typename Value>
std::size_t RowScanner::read_values_as(const Grid& table, const Layout& layout, bool is_checked,
                                       std::vector<Value>& values) {
  const std::size_t columns = layout.roles.size();
  const std::size_t per_row = layout.width();
  Value* first = room_in(values, table.rows * per_row);
  if (layout.shape == Shape::kEvent) {
    for (std::size_t row = 0; row < table.rows; ++row) first[row * per_row] = Value(1);
    ++first;
  }
  std::size_t rows = table.rows;
  for (std::size_t column = 0; column < columns; ++column) {
    if (layout.roles[column] != Role::kValue) continue;
    const ValueFormat format = format_of(column, layout, is_checked);
    if (std::is_integral_v<Value> && format.cell != nullptr && format.cell->has_notes()) return 0;
    rows = run_hot(
        [=, text = table.text, fields = table.fields + column, out = first++](auto /*cpu*/) {
          const FieldPlace* field = fields;
          Value* value = out;
          for (std::size_t row = 0; row < rows; ++row, field += columns, value += per_row) {
            if (!read_value({text + field->start, field->size}, format, *value)) return row;
          }
          return rows;
        });
  }
  return rows;
}

void RowScanner::join_keys(const Grid& table, const Layout& layout) {
  const std::size_t columns = layout.roles.size();
  PerField<std::size_t> parts;
  PerField<std::size_t> details;
  for (std::size_t column = 0; column < columns; ++column) {
    if (layout.roles[column] == Role::kKey) parts.push_back(column);
    if (layout.roles[column] == Role::kDetail) details.push_back(column);
  }
  char* out = room_in(joined_keys_,
                      table.size + table.rows * columns * KeyWriter::kOverhead + Key::kReadable);
  const std::size_t rows = table.rows;
  run_hot([=, text = table.text, first = table.fields, keys = keys_.data(),
           part_columns = std::span(parts.data(), parts.size()),
           detail_columns = std::span(details.data(), details.size())](auto /*cpu*/) {
    char* next = out;
    const FieldPlace* fields = first;
    for (std::size_t row = 0; row < rows; ++row, fields += columns) {
      const auto field = [=](std::size_t at) {
        return std::string_view(text + fields[at].start, fields[at].size);
      };
      KeyWriter key(next);
      for (const std::size_t at : part_columns) key.add_part(field(at));
      if (!detail_columns.empty()) [[unlikely]] {
        key.begin_detail();
        for (const std::size_t at : detail_columns) {
          if (!is_time(field(at))) key.add_to_detail(field(at));
        }
      }
      keys[row].key = key.key();
      next = key.end();
    }
  });
  // Hashing is a second pass, since loading bytes that have only just been stored stalls the CPU.
  const auto key_at = [keys = keys_.data()](std::size_t row) { return keys[row].key; };
  hash_keys(
      std::span(keys_).first(rows), [=](std::size_t row) { return key_at(row).bytes(); }, key_at);
}

void RowScanner::read_keys(const Grid& table, const Layout& layout) {
  const auto parts = std::ranges::count(layout.roles, Role::kKey);
  if (parts > 1 || layout.has(Role::kDetail)) return join_keys(table, layout);
  if (parts == 0) return std::fill(keys_.data(), keys_.data() + table.rows, HashedKey(Key()));
  // A key of one part needs no copy.
  const std::size_t columns = layout.roles.size();
  const char* const text = table.text;
  const FieldPlace* field = table.fields + column_of(Role::kKey, layout);
  const auto field_at = [=](std::size_t row) {
    return std::string_view(text + field[row * columns].start, field[row * columns].size);
  };
  hash_keys(std::span(keys_).first(table.rows), field_at,
            [=](std::size_t row) { return Key::of_one_part(field_at(row)); });
}

/// Leaves in `table` only the rows before the first value that is no number.
Values RowScanner::read_values(Grid& table, const Layout& layout, bool is_checked) {
  const std::size_t integer_rows = read_values_as(table, layout, is_checked, integers_);
  table.rows = integer_rows == table.rows ? integer_rows
                                          : read_values_as(table, layout, is_checked, numbers_);
  if (table.rows == integer_rows) return std::span<const std::int64_t>(integers_);
  return std::span<const Number>(numbers_);
}

/// Of the column that has `role`, if one has.
std::span<const std::string_view> RowScanner::read_texts(const Grid& table, const Layout& layout,
                                                         Role role,
                                                         std::span<std::string_view> texts) {
  const std::size_t columns = layout.roles.size();
  const std::size_t column = column_of(role, layout);
  if (column == columns) return {};
  for (std::size_t row = 0; row < table.rows; ++row) {
    const FieldPlace field = table.fields[row * columns + column];
    texts[row] = {table.text + field.start, field.size};
  }
  return texts.first(table.rows);
}

ScannedRows RowScanner::make_rows(const Grid& table, const Layout& layout, const Values& values) {
  read_keys(table, layout);
  const std::size_t width = layout.width();
  return {{std::span(keys_).first(table.rows), width, values.subspan(0, table.rows * width)},
          read_texts(table, layout, Role::kName, names_),
          read_texts(table, layout, Role::kTime, times_),
          table.text,
          line_ends_.data()};
}

ScannedRows RowScanner::scan(std::string_view text, const Layout& layout, std::size_t most,
                             const RowJudge* judge) {
  const FieldTable found{room_in(fields_, most * layout.roles.size()), line_ends_.data(), most};
  const bool is_fixed = std::holds_alternative<FixedWidths>(layout.cut);
  const auto* cells = std::get_if<TableCells>(&layout.cut);
  std::size_t rows =
      is_fixed ? cut_fixed_widths(text, layout, found, room_in(integers_, most * layout.width()))
      : cells != nullptr ? cut_cells(text, *cells, found)
                         : cut_at_delimiters(text, layout, judge, found);
  if (rows > 0 && cells == nullptr && may_have_quotes(layout)) {
    const std::size_t columns = layout.roles.size();
    rows = unquote(text.substr(0, line_ends_[rows - 1]), {found.fields, rows * columns}, columns);
  }
  if (rows == 0) return {};
  Grid table{text.data(), line_ends_[rows - 1], found.fields, rows};
  const Values values = is_fixed && layout.shape != Shape::kEvent
                            ? Values(std::span<const std::int64_t>(integers_))
                            : read_values(table, layout, false);
  return make_rows(table, layout, values);
}

ScannedRows RowScanner::scan_line(std::string_view line, const Layout& layout) {
  add_padding(padded_line_.assign(line).append("\n"));
  FieldPlace* fields = room_in(fields_, layout.roles.size());
  if (!cut_cells_of_line(padded_line_, std::get<TableCells>(layout.cut), fields)) return {};
  line_ends_[0] = static_cast<std::uint32_t>(line.size() + 1);
  Grid table{padded_line_.data(), line_ends_[0], fields, 1};
  const Values values = read_values(table, layout, true);
  return make_rows(table, layout, values);
}

ScannedRows RowScanner::read(const CutLine& line) {
  for (const std::string_view field : line.fields) {
    const std::string_view bare = may_have_quotes(line.layout) ? without_quotes(field) : field;
    gather({&bare, 1});
  }
  return take_gathered(line.layout);
}

ScannedRows RowScanner::take_gathered(const Layout& layout) {
  Grid table{gathered_text_.data(), std::exchange(gathered_size_, 0), gathered_fields_.data(),
             gathered_fields_.size() / layout.roles.size()};
  const Values values = read_values(table, layout, true);
  const ScannedRows rows = make_rows(table, layout, values);
  gathered_fields_.clear();
  return rows;
}

void KnownLayouts::remember(const Layout& layout) {
  constexpr std::size_t kMostLayouts = 4;
  // A row with no key is a block by itself, and what it is depends on the lines around it.
  if (std::holds_alternative<Irregular>(layout.cut) || !layout.has(Layout::Role::kKey)) {
    return;
  }
  const auto is_same = [&](const Layout& known) {
    return known.cut == layout.cut && known.roles == layout.roles;
  };
  if (std::ranges::any_of(layouts_, is_same)) return;
  if (layouts_.size() == kMostLayouts) layouts_.pop_back();
  layouts_.insert(layouts_.begin(), layout);
}

KnownLayouts::Found KnownLayouts::scan(std::string_view lines, RowScanner& scanner,
                                       const RowJudge& judge) {
  // Lines are cut before their values are read, so where few fit, a large batch would be wasted.
  constexpr std::size_t kGrowth = 8;
  const std::size_t most = std::min((last_batch_ + 1) * kGrowth, RowScanner::kMostRows);
  for (auto layout = layouts_.begin(); layout != layouts_.end(); ++layout) {
    ScannedRows found = scanner.scan(lines, *layout, most, &judge);
    if (found.size() == 0) continue;
    std::rotate(layouts_.begin(), layout, layout + 1);
    last_batch_ = found.size();
    return {&layouts_.front(), found};
  }
  last_batch_ /= 2;
  return {};
}

}  // namespace fifomux
