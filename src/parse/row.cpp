#include "parse/row.hpp"

#include <algorithm>

#include "metric/key.hpp"
#include "parse/dtrace_layout.hpp"
#include "parse/text.hpp"

namespace fifomux {
namespace {

using Role = Column::Role;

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

bool has_bar(std::string_view line) {
  const std::size_t bar = line.find('|');
  return bar != kNowhere && bar > 0 && (line[bar - 1] == ' ' || line[bar - 1] == '@');
}

}  // namespace

RowSplitter::RowSplitter(const ParseSettings& settings)
    : columns_(settings.columns),
      separator_(settings.separator),
      value_columns_(
          static_cast<std::size_t>(std::ranges::count(columns_, Role::kValue, &Column::role))),
      columns_before_value_(static_cast<std::size_t>(
          std::ranges::find(columns_, Role::kValue, &Column::role) - columns_.begin())) {}

std::string RowSplitter::value_name(std::size_t index) const {
  std::size_t seen = 0;
  for (const Column& column : columns_) {
    if (column.role == Role::kValue && seen++ == index) return column.name;
  }
  return index == 0 ? "" : "value" + std::to_string(index + 1);
}

std::string_view RowSplitter::join_keys(std::span<const std::string_view> keys) {
  if (keys.size() == 1 && !keys[0].empty() && keys[0].find('\n') == kNowhere) return keys[0];
  joined_.clear();
  for (const std::string_view key : keys) append_key(joined_, key);
  return joined_;
}

std::optional<Skip> RowSplitter::keys_then_value() {
  const auto value = Number::parse(parts_.back());
  if (!value) return Skip::kNoValue;
  fields_.aggregation = {};
  fields_.key = join_keys(std::span(parts_).first(parts_.size() - 1));
  fields_.values.assign(1, {{}, *value});
  return std::nullopt;
}

bool RowSplitter::split_plain(std::string_view line, std::optional<Skip>& skip) {
  const Layout layout = separator_ ? Layout::kOther : split_plain_row(line, parts_);
  if (layout == Layout::kOther) return false;
  // One string key may hold what --columns calls several fields.
  if (has_columns() && parts_.size() != columns_.size()) split_for_columns(line);
  fields_.plain = true;
  fields_.tight = false;
  if (has_columns()) {
    skip = absorb_surplus() ? apply_columns(columns_.size()) : Skip::kColumns;
  } else {
    skip = layout == Layout::kPlainAmbiguous ? Skip::kAmbiguous : keys_then_value();
  }
  return true;
}

std::optional<Skip> RowSplitter::split(std::string_view line) {
  std::optional<Skip> skip;
  if (split_plain(line, skip)) return skip;
  fields_.plain = false;
  std::string_view keys = line;
  take_last_word(keys);
  fields_.tight = keys.size() > 1 && keys.back() == ' ' && !is_blank(keys[keys.size() - 2]);

  if (!has_columns()) return split_by_looks(line);
  split_for_columns(line);
  // Under a format such as "%-20s %8d", an empty key leaves only the width of its row.
  const bool lacks_key = parts_.size() + 1 == columns_.size() && columns_before_value_ == 1 &&
                         columns_[0].is_key() && is_blank(line[0]);
  if (lacks_key && line.size() == last_width_) parts_.emplace(parts_.begin());
  skip = absorb_surplus() ? apply_columns(columns_.size()) : Skip::kColumns;
  if (!skip) last_width_ = line.size();
  return skip;
}

void RowSplitter::split_at_separator(std::string_view line, char separator) {
  parts_.clear();
  for (std::size_t end = 0; end != kNowhere; line.remove_prefix(end + 1)) {
    end = line.find(separator);
    parts_.push_back(trim(line.substr(0, end)));
  }
}

std::optional<Skip> RowSplitter::split_by_looks(std::string_view line) {
  if (separator_) {
    split_at_separator(line, *separator_);
  } else {
    if (has_bar(line)) return Skip::kStray;
    const std::string_view value = take_last_word(line);
    parts_.clear();
    for (line = trim(line); !line.empty();) parts_.push_back(take_field(line));
    parts_.push_back(value);
  }
  if (!is_number(parts_.back())) return Skip::kNoValue;
  for (std::size_t i = 0; i + 1 < parts_.size(); ++i) {
    std::string_view others = parts_[i];
    const std::string_view last_word = take_last_word(others);
    const bool is_several = !others.empty() && !separator_;
    if ((i > 0 || is_several) && !parts_[i].empty() && is_all_numbers(parts_[i])) {
      return Skip::kAmbiguous;
    }
    // "worker 3    41" has one key. In "worker 3 41", nothing shows that.
    const bool before_value = i + 2 == parts_.size();
    if (is_several && before_value && fields_.tight && is_all_numbers(last_word)) {
      return Skip::kAmbiguous;
    }
  }
  return keys_then_value();
}

void RowSplitter::split_for_columns(std::string_view line) {
  if (separator_) return split_at_separator(line, *separator_);
  // Padding that sets off just the right number of fields knows best where the spaces belong.
  for (const auto take_part : {take_field, take_word}) {
    parts_.clear();
    for (std::string_view rest = trim(line); !rest.empty();) parts_.push_back(take_part(rest));
    if (parts_.size() != columns_.size()) continue;
    if (std::ranges::equal(parts_, columns_, [](std::string_view part, const Column& column) {
          return column.role != Role::kValue || is_number(part);
        })) {
      return;
    }
  }
}

/// Makes parts_ as many as the columns. Returns false if it cannot.
bool RowSplitter::absorb_surplus() {
  const bool open_ended = columns_.back().role == Role::kSkip;
  if (open_ended && counts_lines() && parts_.size() + 1 == columns_.size() && parts_.size() > 1) {
    parts_.emplace_back();
  }
  if (parts_.size() <= columns_.size()) return parts_.size() == columns_.size();
  const std::size_t surplus = parts_.size() - columns_.size();
  std::size_t taker = columns_.size();
  while (taker > 0 && !columns_[taker - 1].is_key()) --taker;
  if (taker-- == 0) return open_ended;

  const std::string_view words = spanning(parts_[taker], parts_[taker + surplus]);
  // A key does not reach across padding or a PID when a last column, such as ARGS, explains them.
  const bool has_number =
      counts_lines() &&
      std::ranges::any_of(std::span(parts_).subspan(taker + 1, surplus), is_number);
  if (open_ended && !separator_ && (has_number || contains(words, "  "))) return true;
  parts_[taker] = words;
  const auto next = parts_.begin() + static_cast<std::ptrdiff_t>(taker + 1);
  parts_.erase(next, next + static_cast<std::ptrdiff_t>(surplus));
  return true;
}

/// Reads the first `count` columns from parts_.
std::optional<Skip> RowSplitter::apply_columns(std::size_t count) {
  fields_.aggregation = {};
  fields_.values.clear();
  keys_.clear();
  bool has_detail = false;
  for (std::size_t i = 0; i < count; ++i) {
    const Column& column = columns_[i];
    if (column.is_key()) keys_.push_back(parts_[i]);
    if (column.role == Role::kName) fields_.aggregation = parts_[i];
    has_detail |= column.role == Role::kSkip && i < columns_before_value_;
    if (column.role != Role::kValue) continue;
    const auto value = Number::parse(parts_[i]);
    if (!value) return Skip::kColumns;
    fields_.values.push_back({column.name, *value});
  }
  fields_.key = join_keys(keys_);
  if (counts_lines()) {
    fields_.values.push_back({{}, Number(1)});
  } else if (has_detail && (!keys_.empty() || fields_.plain)) {
    // What is passed over before the values is a key to the tracer, so it tells rows apart.
    if (fields_.key.data() != joined_.data()) joined_ = fields_.key;
    joined_ += kDetailMark;
    for (std::size_t i = 0; i < std::min(count, columns_before_value_); ++i) {
      if (columns_[i].role != Role::kSkip || read_time_line(parts_[i])) continue;
      joined_.append(" ").append(parts_[i]);
    }
    fields_.key = joined_;
  }
  return std::nullopt;
}

std::string_view RowSplitter::choose_keys(std::span<const std::string_view> keys) {
  if (keys.size() != columns_before_value_ || counts_lines()) return join_keys(keys);
  if (keys.data() != parts_.data()) parts_.assign(keys.begin(), keys.end());
  fields_.plain = true;
  apply_columns(keys.size());
  return fields_.key;
}

bool RowSplitter::split_after_stack(std::string_view line) {
  const Layout layout = split_plain_row(line, parts_);
  fields_.plain = layout != Layout::kOther;
  fields_.tight = false;
  if (!fields_.plain) {
    // An integer key in its default width is no value, but the key of what comes next.
    if (split_plain_keys(line, parts_) && line.size() > 6) return false;
    parts_.clear();
    for (line = trim(line); !line.empty();) parts_.push_back(take_word(line));
  }
  if (value_columns_ < 2 || parts_.size() < value_columns_) {
    // The stack was the first key, so a 64-bit integer here is as doubtful as anywhere.
    const bool doubtful = parts_.size() > 1 && is_plain_value(line.substr(0, 17));
    const bool certain = layout == Layout::kPlain ? !doubtful : parts_.size() == 1;
    if (!(certain || (has_columns() && fields_.plain)) || keys_then_value()) return false;
    if (value_columns_ == 1) fields_.values[0].name = columns_[columns_before_value_].name;
    return true;
  }
  std::size_t at = parts_.size() - value_columns_;
  fields_.key = join_keys(std::span(parts_).first(at));
  fields_.values.clear();
  for (const Column& column : columns_) {
    if (column.role != Role::kValue) continue;
    const auto value = Number::parse(parts_[at++]);
    if (!value) return false;
    fields_.values.push_back({column.name, *value});
  }
  return true;
}

bool RowSplitter::split_joined(std::string_view line) {
  // Under just a key and a value, "CPU  2" would be taken for those, and it is a title.
  if (value_columns_ == 0 || columns_.size() < 3) return false;
  parts_.clear();
  for (line = trim(line); !line.empty();) parts_.push_back(take_field(line));
  fields_.plain = true;
  return parts_.size() > columns_before_value_ && parts_.size() <= columns_.size() &&
         !apply_columns(parts_.size());
}

bool RowSplitter::split_keys(std::string_view line) {
  const bool plain = split_plain_keys(line, parts_);
  if (!plain) {
    parts_.clear();
    for (line = trim(line); !line.empty();) parts_.push_back(take_field(line));
    const bool described = has_columns() && parts_.size() == columns_before_value_;
    if (!described && parts_.size() > 2 &&
        std::any_of(parts_.begin() + 1, parts_.end() - 1, is_all_numbers)) {
      return false;
    }
  }
  fields_.aggregation = {};
  fields_.key = choose_keys(parts_);
  fields_.values.clear();
  fields_.plain = plain;
  return true;
}

}  // namespace fifomux
