#include "parse/recognise/column_list.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "parse/cells/cell_cutters.hpp"

namespace fifomux {
namespace {

template <typename Take>
Fields split_with(Take take_one, std::string_view line) {
  Fields fields;
  for (line = trim(line); !line.empty();) fields.push_back(take_one(line));
  return fields;
}

}  // namespace

Fields split_words(std::string_view line) { return split_with(take_word, line); }

Fields split_at_gaps(std::string_view line) { return split_with(take_field, line); }

Fields split_at(char separator, std::string_view line) {
  Fields fields;
  for (std::size_t end = 0; end != kNowhere; line.remove_prefix(end + 1)) {
    end = line.find(separator);
    fields.push_back(trim(line.substr(0, end)));
  }
  return fields;
}

bool values_are_numbers(const Fields& fields, const Layout& layout, bool some_may_lack) {
  std::size_t lacking = 0;
  const auto fits = [&](std::string_view field, Layout::Role role) {
    if (role != Layout::Role::kValue || is_number(field)) return true;
    field = without_quotes(field);
    lacking += is_placeholder(field) ? 1 : 0;
    return layout.is_listed && read_cell(field, {});
  };
  return std::ranges::equal(fields, layout.roles, fits) &&
         (lacking == 0 ||
          (some_may_lack &&
           std::cmp_less(lacking, std::ranges::count(layout.roles, Layout::Role::kValue))));
}

namespace {

using Role = Layout::Role;
using Columns = std::span<const Column>;

std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.data(), static_cast<std::size_t>(last.data() + last.size() - first.data())};
}

/// Joins the field at `key_index` with the `more` after it, and drops any that are then left over,
/// which belong to a last `_`. Returns nothing if the result does not fit the layout.
std::optional<Fields> joined_at(Fields fields, std::size_t key_index, std::size_t more,
                                const Layout& layout) {
  const auto first = fields.begin() + static_cast<std::ptrdiff_t>(key_index);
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

}  // namespace

Layout layout_of_columns(std::size_t count, bool default_widths, const ParseSettings& settings) {
  const Columns columns = Columns(settings.columns).first(count);
  // A `_` column before the values is one of the tracer's keys. It is kept as a detail, so that two
  // rows that differ only there do not look like a repeated key.
  const bool has_detail = !settings.rows_are_events() &&
                          (default_widths || std::ranges::any_of(columns, &Column::is_key));
  // Where the time tells ticks apart, it is kept wherever it stands, unless it is the rest of the
  // line.
  const bool is_timed = settings.has_column(Column::Role::kTime) && !default_widths;
  Layout layout{.is_listed = true,
                .shape = settings.rows_are_events() ? Shape::kEvent : Shape::kRow,
                .default_widths = default_widths};
  for (const Column& column : columns) {
    const bool is_detail = is_timed ? !settings.rows_are_events() && &column != &columns.back()
                                    : has_detail && !layout.has(Role::kValue);
    layout.roles.push_back(column.is_key()                                  ? Role::kKey
                           : column.is_value()                              ? Role::kValue
                           : column.role == Column::Role::kName             ? Role::kName
                           : column.role == Column::Role::kTime && is_timed ? Role::kTime
                           : is_detail                                      ? Role::kDetail
                                                                            : Role::kSkip);
  }
  return layout;
}

Fields split_for_columns(std::string_view line, const Layout& layout,
                         const ParseSettings& settings) {
  if (settings.separator) {
    Fields fields;
    while (take_separated(line, *settings.separator, fields.emplace_back())) continue;
    return fields;
  }
  // If padding parts the line into just the right fields, single spaces are inside them.
  Fields fields = split_at_gaps(line);
  return values_are_numbers(fields, layout) ? fields : split_words(line);
}

bool fit_to_columns(Fields& fields, const Layout& layout, const ParseSettings& settings) {
  const Columns columns = settings.columns;
  const bool open_ended = columns.back().role == Column::Role::kSkip;
  if (open_ended && settings.rows_are_events() && fields.size() + 1 == columns.size() &&
      fields.size() > 1) {
    fields.emplace_back();
  }
  if (fields.size() <= columns.size()) return fields.size() == columns.size();

  const std::size_t surplus = fields.size() - columns.size();
  const auto fits = [&](std::size_t key_index, std::size_t more) {
    auto joined = joined_at(fields, key_index, more, layout);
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

}  // namespace fifomux
