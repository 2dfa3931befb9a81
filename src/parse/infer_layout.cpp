#include "parse/infer_layout.hpp"

#include <algorithm>
#include <functional>

#include "parse/table/vocabulary.hpp"
#include "parse/text.hpp"
#include "parse/time_line.hpp"
#include "parse/tracers/dtrace.hpp"

namespace fifomux {
namespace {

using Role = Layout::Role;
using Columns = std::span<const Column>;

std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.data(), static_cast<std::size_t>(last.data() + last.size() - first.data())};
}

/// Numbers, with or without a percent sign, and nothing else.
bool is_all_numbers(std::string_view text) {
  while (!text.empty()) {
    std::string_view word = take_word(text);
    if (word.ends_with('%')) word.remove_suffix(1);
    if (!is_number(word)) return false;
  }
  return true;
}

bool is_value(const Column& column) { return column.is_value(); }

ValueName name_of(const Column& column) {
  return {column.name, column.role == Column::Role::kLevel    ? ValueName::Kind::kLevel
                       : column.role == Column::Role::kSample ? ValueName::Kind::kSample
                                                              : ValueName::Kind::kAmount};
}

std::size_t columns_before_value(Columns columns) {
  return static_cast<std::size_t>(std::ranges::find_if(columns, is_value) - columns.begin());
}

template <typename Take>
Fields split_with(Take take_one, std::string_view line) {
  Fields fields;
  for (line = trim(line); !line.empty();) fields.push_back(take_one(line));
  return fields;
}

Fields split_at(char separator, std::string_view line) {
  Fields fields;
  for (std::size_t end = 0; end != kNowhere; line.remove_prefix(end + 1)) {
    end = line.find(separator);
    fields.push_back(trim(line.substr(0, end)));
  }
  return fields;
}

Delimiters delimiters_for(const ParseSettings& settings, Delimiters::Kind otherwise) {
  if (settings.separator) return {Delimiters::Kind::kSeparator, *settings.separator};
  return {otherwise};
}

Layout keys_then_values(std::size_t keys, PerField<ValueName> names) {
  Layout layout{.value_names = std::move(names)};
  layout.roles.resize(keys, Role::kKey);
  layout.roles.resize(keys + layout.value_names.size(), Role::kValue);
  return layout;
}

/// The roles of the first `count` columns.
Layout layout_of_columns(std::size_t count, bool default_widths, const ParseSettings& settings) {
  const Columns columns = Columns(settings.columns).first(count);
  // What is passed over before the values is a key to the tracer, so it tells rows apart.
  const bool has_detail = !settings.rows_are_events() &&
                          (default_widths || std::ranges::any_of(columns, &Column::is_key));
  Layout layout{.spelling = Layout::Spelling::kLocal, .default_widths = default_widths};
  for (const Column& column : columns) {
    const bool is_detail = has_detail && layout.value_names.empty();
    layout.roles.push_back(column.is_key()                      ? Role::kKey
                           : is_value(column)                   ? Role::kValue
                           : column.role == Column::Role::kName ? Role::kName
                           : is_detail                          ? Role::kDetail
                                                                : Role::kSkip);
    if (is_value(column)) layout.value_names.push_back(name_of(column));
  }
  if (settings.rows_are_events()) {
    layout.shape = Shape::kEvent;
    layout.value_names.insert(layout.value_names.begin(),
                              settings.counts_lines() ? ValueName{} : kEventCount);
  }
  return layout;
}

bool values_are_numbers(const Fields& fields, const Layout& layout) {
  return std::ranges::equal(fields, layout.roles, [&](std::string_view field, Role role) {
    return role != Role::kValue || is_number(field) ||
           (layout.spelling == Layout::Spelling::kLocal && read_local_number(field));
  });
}

RowOrSkip checked(Layout layout, Fields fields, Skip otherwise) {
  if (!values_are_numbers(fields, layout)) return otherwise;
  return CutLine{std::move(layout), std::move(fields)};
}

Fields split_for_columns(std::string_view line, const Layout& layout,
                         const ParseSettings& settings) {
  if (settings.separator) return split_at(*settings.separator, line);
  // Padding that sets off just the right number of fields knows best where the spaces belong.
  Fields fields = split_with(take_field, line);
  return values_are_numbers(fields, layout) ? fields : split_with(take_word, line);
}

/// The fields, if the one at `taker` takes `more` of those after it, and a last `_` any that are
/// then left over. Nothing unless that fits.
std::optional<Fields> joined_at(Fields fields, std::size_t taker, std::size_t more,
                                const Layout& layout) {
  const auto first = fields.begin() + static_cast<std::ptrdiff_t>(taker);
  const auto end = first + static_cast<std::ptrdiff_t>(more + 1);
  // One number may end a name, as in "worker 3". Any other is a column that the list lacks.
  const auto numbers = std::count_if(first + 1, end, read_local_number);
  const std::string_view words = spanning(*first, *(end - 1));
  const auto is_surplus = [&](std::string_view word) {
    return read_local_number(word) && (numbers > 1 || !is_digits(word) || contains(words, "  "));
  };
  if (std::any_of(first + 1, end, is_surplus)) return std::nullopt;
  *first = words;
  fields.erase(first + 1, end);
  fields.resize(layout.roles.size());
  return values_are_numbers(fields, layout) ? std::optional(std::move(fields)) : std::nullopt;
}

/// How many words follow the one at `index` with one space between each, if padding then ends them.
std::size_t words_up_to_padding(const Fields& fields, std::size_t index) {
  for (std::size_t last = index; last + 1 < fields.size(); ++last) {
    const char* const end = fields[last].data() + fields[last].size();
    if (fields[last + 1].data() != end + 1 || *end != ' ') return last - index;
  }
  return 0;
}

/// Makes the fields as many as the columns. Returns false if it cannot.
bool fit_to_columns(Fields& fields, const Layout& layout, const ParseSettings& settings) {
  const Columns columns = settings.columns;
  const bool open_ended = columns.back().role == Column::Role::kSkip;
  if (open_ended && settings.rows_are_events() && fields.size() + 1 == columns.size() &&
      fields.size() > 1) {
    fields.emplace_back();
  }
  if (fields.size() <= columns.size()) return fields.size() == columns.size();

  const std::size_t surplus = fields.size() - columns.size();
  const auto fits = [&](std::size_t taker, std::size_t more) {
    auto joined = joined_at(fields, taker, more, layout);
    if (joined) fields = std::move(*joined);
    return joined.has_value();
  };
  std::optional<std::size_t> last_key;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (!columns[index].is_key()) continue;
    last_key = index;
    // Padding shows which key has blanks in it.
    const std::size_t more = settings.separator ? 0 : words_up_to_padding(fields, index);
    const bool is_name =
        more > 0 &&
        (open_ended ? more <= surplus && !is_number(fields[index + 1]) && !is_number(fields[index])
                    : more == surplus);
    const bool next_is_key = index + 1 < columns.size() && columns[index + 1].is_key();
    if (is_name && !next_is_key && fits(index, more)) return true;
  }
  if (!open_ended) return last_key && fits(*last_key, surplus);
  for (std::size_t more = 0; more <= (last_key ? std::min<std::size_t>(surplus, 8) : 0); ++more) {
    if (fits(last_key.value_or(0), more)) return true;
  }
  return false;
}

RowOrSkip row_by_columns(std::string_view line, std::size_t last_width,
                         const ParseSettings& settings) {
  const Columns columns = settings.columns;
  // Such rows are the table reader's, and this one did not fit there.
  if (settings.has_column(Column::Role::kTime)) return Skip::kColumns;
  Layout layout = layout_of_columns(columns.size(), false, settings);
  layout.cut = delimiters_for(settings, Delimiters::Kind::kBlanks);
  Fields fields = split_for_columns(line, layout, settings);
  // Under a format such as "%-20s %8d", an empty key leaves only the width of its row.
  const bool lacks_key = fields.size() + 1 == columns.size() &&
                         columns_before_value(columns) == 1 && columns[0].is_key() &&
                         is_blank(line[0]) && line.size() == last_width;
  if (lacks_key) fields.emplace(fields.begin());
  if (!fit_to_columns(fields, layout, settings)) return Skip::kColumns;
  return checked(std::move(layout), std::move(fields), Skip::kColumns);
}

RowOrSkip row_by_looks(std::string_view line, const ParseSettings& settings) {
  Fields fields;
  if (settings.separator) {
    fields = split_at(*settings.separator, line);
  } else {
    std::string_view keys = line;
    const std::string_view value = take_last_word(keys);
    fields = split_with(take_field, keys);
    fields.push_back(value);
  }
  if (const auto doubt = doubt_about_guess(line, fields, settings)) return *doubt;
  Layout layout = keys_then_values(fields.size() - 1, {{}});
  layout.cut = delimiters_for(settings, Delimiters::Kind::kGaps);
  layout.guessed = true;
  return CutLine{std::move(layout), std::move(fields)};
}

/// Whether it ends in "PID:" or "port =".
bool labels_identifier(std::string_view text) {
  if (!text.ends_with(':') && !text.ends_with('=')) return false;
  text.remove_suffix(1);
  return table::names_identifier(take_last_word(text));
}

bool has_bar(std::string_view line) {
  const std::size_t bar = line.find('|');
  return bar != kNowhere && bar > 0 && (line[bar - 1] == ' ' || line[bar - 1] == '@');
}

}  // namespace

bool is_prose(std::string_view line) {
  take_last_word(line);
  return line.size() > 1 && line.back() == ' ' && !is_blank(line[line.size() - 2]);
}

std::optional<Skip> doubt_about_guess(std::string_view line, const Fields& fields,
                                      const ParseSettings& settings) {
  if (!settings.separator && has_bar(line)) return Skip::kStray;
  if (!is_number(fields.back())) return Skip::kNoValue;
  if (fields.size() > 1 && labels_identifier(fields[fields.size() - 2])) return Skip::kIdentifier;
  for (std::size_t i = 0; i + 1 < fields.size(); ++i) {
    // A time would make a new series at every tick.
    if (contains(fields[i], ":") && any_word(fields[i], read_time_line)) return Skip::kAmbiguous;
    std::string_view others = fields[i];
    const std::string_view last_word = take_last_word(others);
    const bool is_several = !others.empty() && !settings.separator;
    if ((i > 0 || is_several) && !fields[i].empty() && is_all_numbers(fields[i])) {
      return Skip::kAmbiguous;
    }
    // "worker 3    41" has one key. In "worker 3 41", nothing shows that.
    const bool before_value = i + 2 == fields.size();
    if (is_several && before_value && is_prose(line) && is_all_numbers(last_word)) {
      return Skip::kAmbiguous;
    }
  }
  return std::nullopt;
}

std::optional<RowOrSkip> infer_row_in_default_widths(std::string_view line,
                                                     const ParseSettings& settings) {
  auto row = settings.separator ? std::nullopt : dtrace::split_row(line);
  if (!row) return std::nullopt;
  const std::size_t columns = settings.columns.size();
  if (columns == 0 && row->is_ambiguous && !settings.has_one_value) return Skip::kAmbiguous;

  Layout layout = columns == 0 ? keys_then_values(row->fields.size() - 1, {{}})
                               : layout_of_columns(columns, true, settings);
  layout.default_widths = true;
  if (row->fields.size() != layout.roles.size()) {
    // One string key may hold what --columns calls several fields.
    row->fields = split_for_columns(line, layout, settings);
    if (!fit_to_columns(row->fields, layout, settings)) return Skip::kColumns;
  } else if (row->has_long_string || (row->spans && settings.has_column(Column::Role::kSample))) {
    layout.cut = Delimiters{.kind = Delimiters::Kind::kPadding, .widths = std::move(*row->spans)};
  } else if (row->spans) {
    layout.cut = std::move(*row->spans);
  }
  return checked(std::move(layout), std::move(row->fields),
                 columns == 0 ? Skip::kNoValue : Skip::kColumns);
}

RowOrSkip infer_row(std::string_view line, std::size_t last_width, const ParseSettings& settings) {
  if (auto row = infer_row_in_default_widths(line, settings)) return std::move(*row);
  return settings.columns.empty() ? row_by_looks(line, settings)
                                  : row_by_columns(line, last_width, settings);
}

Layout layout_of_keys(std::size_t count, const ParseSettings& settings) {
  if (count != columns_before_value(settings.columns) || settings.rows_are_events()) {
    return keys_then_values(count, {});
  }
  Layout layout = layout_of_columns(count, true, settings);
  std::ranges::replace(layout.roles, Role::kName, Role::kSkip);
  layout.default_widths = false;
  return layout;
}

std::optional<CutLine> infer_keys(std::string_view line, const ParseSettings& settings) {
  auto keys = dtrace::split_keys(line);
  Fields fields = keys ? std::move(keys->fields) : split_with(take_field, line);
  const bool described =
      !settings.columns.empty() && fields.size() == columns_before_value(settings.columns);
  if (!keys && !described && fields.size() > 2 &&
      std::any_of(fields.begin() + 1, fields.end() - 1, is_all_numbers)) {
    return std::nullopt;
  }
  Layout layout = layout_of_keys(fields.size(), settings);
  layout.default_widths = keys.has_value();
  return CutLine{std::move(layout), std::move(fields)};
}

std::optional<CutLine> infer_end_of_stack(std::string_view line, const ParseSettings& settings) {
  const auto row = dtrace::split_row(line);
  // An integer key in its default width is no value, but the key of what comes next.
  if (!row && dtrace::split_keys(line) && line.size() > 6) return std::nullopt;
  Fields fields = row ? row->fields : split_with(take_word, line);

  PerField<ValueName> names;
  for (const Column& column : settings.columns) {
    if (is_value(column)) names.push_back(name_of(column));
  }
  if (names.size() < 2 || fields.size() < names.size()) {
    // The stack was the first key, so a 64-bit integer here is as doubtful as anywhere.
    const bool doubtful = fields.size() > 1 && dtrace::is_lone_value(line.substr(0, 17));
    const bool certain = row && !row->is_ambiguous ? !doubtful : fields.size() == 1;
    const bool is_described = !settings.columns.empty() || settings.has_one_value;
    if (!certain && (!is_described || !row)) return std::nullopt;
    if (names.size() != 1) names = {{}};
  }
  Layout layout = keys_then_values(fields.size() - names.size(), names);
  layout.default_widths = row.has_value();
  if (!values_are_numbers(fields, layout)) return std::nullopt;
  return CutLine{std::move(layout), std::move(fields)};
}

std::optional<CutLine> infer_keys_and_values(std::string_view line, const ParseSettings& settings) {
  // Under just a key and a value, "CPU  2" would be taken for those, and it is a title.
  if (settings.value_columns() == 0 || settings.rows_are_events() || settings.columns.size() < 3) {
    return std::nullopt;
  }
  Fields fields = split_with(take_field, line);
  if (fields.size() <= columns_before_value(settings.columns) ||
      fields.size() > settings.columns.size()) {
    return std::nullopt;
  }
  Layout layout = layout_of_columns(fields.size(), true, settings);
  if (!values_are_numbers(fields, layout)) return std::nullopt;
  return CutLine{std::move(layout), std::move(fields)};
}

std::string name_of_value(std::size_t index, const ParseSettings& settings) {
  for (std::size_t seen = 0; const Column& column : settings.columns) {
    if (is_value(column) && seen++ == index) return column.name;
  }
  return index == 0 ? "" : "value" + std::to_string(index + 1);
}

}  // namespace fifomux
