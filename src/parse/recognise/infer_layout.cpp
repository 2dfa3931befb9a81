#include "parse/recognise/infer_layout.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "parse/recognise/column_list.hpp"
#include "parse/recognise/dtrace_lines.hpp"
#include "parse/recognise/header_evidence.hpp"
#include "parse/recognise/vocabulary.hpp"

namespace fifomux {
namespace {

using Role = Layout::Role;

/// Numbers, with or without a percent sign, and nothing else.
bool is_all_numbers(std::string_view text) {
  while (!text.empty()) {
    std::string_view word = take_word(text);
    if (word.ends_with('%')) word.remove_suffix(1);
    if (!is_number(word)) return false;
  }
  return true;
}

Delimiters delimiters_for(const ParseSettings& settings, Delimiters::Kind otherwise) {
  if (settings.separator) return {Delimiters::Kind::kSeparator, *settings.separator};
  return {otherwise};
}

dtrace::Strings strings_under(const ParseSettings& settings) {
  // --columns may take one string for several keys.
  return settings.declared_values > 0 && settings.columns.empty() ? dtrace::Strings::kCertain
                                                                  : dtrace::Strings::kInDoubt;
}

Layout keys_then_values(std::size_t keys, std::size_t values) {
  Layout layout;
  layout.roles.resize(keys, Role::kKey);
  layout.roles.resize(keys + values, Role::kValue);
  return layout;
}

RowOrSkip checked(Layout layout, Fields fields, Skip otherwise) {
  if (!values_are_numbers(fields, layout, true)) return otherwise;
  return CutLine{std::move(layout), std::move(fields)};
}

RowOrSkip row_by_columns(std::string_view line, std::size_t last_width,
                         const ParseSettings& settings) {
  const std::vector<Column>& columns = settings.columns;
  // table::Reader reads the rows that have a time column, and it has refused this one.
  if (settings.has_column(Column::Role::kTime)) return Skip::kColumns;
  Layout layout = layout_of_columns(columns.size(), false, settings);
  layout.cut = delimiters_for(settings, Delimiters::Kind::kBlanks);
  Fields fields = split_for_columns(line, layout, settings);
  // Under a format such as "%-20s %8d", an empty key leaves only the width of its row.
  const bool lacks_key = fields.size() + 1 == columns.size() &&
                         settings.columns_before_value() == 1 && columns[0].is_key() &&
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
    fields = split_at_gaps(keys);
    // "requests : 410"
    if (!fields.empty() && fields.back() == ":" && fields.size() > 1) fields.pop_back();
    if (!fields.empty() && fields.back().ends_with(" :")) fields.back().remove_suffix(2);
    fields.push_back(value);
  }
  if (const auto doubt = doubt_about_guess(line, fields, settings)) return *doubt;
  Layout layout = keys_then_values(fields.size() - 1, 1);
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
  if (!settings.separator && has_bar(line) && !may_be_header(line)) return Skip::kStray;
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
  auto row = settings.separator ? std::nullopt : dtrace::split_row(line, strings_under(settings));
  if (!row) return std::nullopt;
  const std::size_t columns = settings.columns.size();
  if (columns == 0 && row->is_ambiguous && settings.declared_values == 0) return Skip::kAmbiguous;

  const std::size_t values = std::max<std::size_t>(settings.declared_values, 1);
  if (row->fields.size() < values) return Skip::kNoValue;
  Layout layout = columns == 0 ? keys_then_values(row->fields.size() - values, 1)
                               : layout_of_columns(columns, true, settings);
  layout.roles.resize(layout.roles.size() + values - 1, Role::kValue);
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

bool is_row_by_itself(std::string_view line, const ParseSettings& settings) {
  return std::holds_alternative<CutLine>(infer_row(line, 0, settings));
}

Layout layout_of_keys(std::size_t count, const ParseSettings& settings) {
  if (count != settings.columns_before_value() || settings.rows_are_events()) {
    return keys_then_values(count, 0);
  }
  Layout layout = layout_of_columns(count, true, settings);
  std::ranges::replace(layout.roles, Role::kName, Role::kSkip);
  layout.default_widths = layout.is_listed = false;
  return layout;
}

std::optional<CutLine> infer_keys(std::string_view line, const ParseSettings& settings) {
  auto keys = dtrace::split_keys(line, strings_under(settings));
  Fields fields = keys ? std::move(keys->fields) : split_at_gaps(line);
  const bool described =
      !settings.columns.empty() && fields.size() == settings.columns_before_value();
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
  Fields fields = row ? row->fields : split_words(line);

  std::size_t values = std::max<std::size_t>(settings.value_columns(), settings.declared_values);
  bool is_listed = settings.value_columns() > 0;
  if (values < 2 || fields.size() < values) {
    // The stack was the first key, so a 64-bit integer here is as doubtful as anywhere.
    const bool doubtful = fields.size() > 1 && dtrace::is_lone_value(line.substr(0, 17));
    const bool certain = row && !row->is_ambiguous ? !doubtful : fields.size() == 1;
    const bool is_described = !settings.columns.empty() || settings.declared_values > 0;
    if (!certain && (!is_described || !row)) return std::nullopt;
    is_listed = settings.value_columns() == 1;
    values = 1;
  }
  Layout layout = keys_then_values(fields.size() - values, values);
  layout.is_listed = is_listed;
  layout.default_widths = row.has_value();
  if (!values_are_numbers(fields, layout)) return std::nullopt;
  return CutLine{std::move(layout), std::move(fields)};
}

std::optional<CutLine> infer_keys_and_values(std::string_view line, const ParseSettings& settings) {
  // Under just a key and a value, "CPU  2" would be taken for those, and it is a title.
  if (settings.value_columns() == 0 || settings.rows_are_events() || settings.columns.size() < 3) {
    return std::nullopt;
  }
  Fields fields = split_at_gaps(line);
  if (fields.size() <= settings.columns_before_value() || fields.size() > settings.columns.size()) {
    return std::nullopt;
  }
  Layout layout = layout_of_columns(fields.size(), true, settings);
  if (!values_are_numbers(fields, layout)) return std::nullopt;
  return CutLine{std::move(layout), std::move(fields)};
}

}  // namespace fifomux
