#include "aggregate/series/key_shape.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <variant>

#include "base/words.hpp"
#include "metric/name.hpp"
#include "metric/stack.hpp"

namespace fifomux {

namespace {

/// Removes the first "PID=81", "pid: 81" or "tid 81". Returns whether there was one.
bool erase_process_id(std::string& text) {
  const auto is_gap = [](char c) { return is_blank(c) || c == ',' || c == ':' || c == '='; };
  for (std::string_view rest = text; !rest.empty();) {
    take_while(rest, std::not_fn(is_identifier_char));
    const std::size_t start = text.size() - rest.size();
    const std::string word = lower_case(take_while(rest, is_identifier_char));
    std::string_view after = rest;
    if ((word != "pid" && word != "tid" && word != "ppid") || take_while(after, is_gap).empty() ||
        !is_digits(take_while(after, is_identifier_char))) {
      continue;
    }
    take_while(after, is_gap);
    const std::size_t kept = after.empty() ? text.find_last_not_of(" ,", start - 1) + 1 : start;
    text = text.substr(0, std::min(start, kept)) + std::string(after);
    return true;
  }
  return false;
}

}  // namespace

std::optional<KeyBuilder> KeyShape::without_process_id(Key key) const {
  const std::string_view text = key.without_detail().bytes();
  if (!tags_.empty() || !names_.empty() || (!contains(text, "id") && !contains(text, "ID"))) {
    return std::nullopt;
  }
  std::vector<std::string> parts;
  bool has_one = false;
  for (const std::string_view part : key.parts()) {
    parts.emplace_back(part);
    while (erase_process_id(parts.back())) has_one = true;
  }
  KeyBuilder rest;
  for (std::string_view part : parts) {
    if (std::string_view value = part; take_word(value).ends_with(':') && !value.empty()) {
      part = trim(value);
    }
    if (!part.empty()) rest.add_part(part);
  }
  return has_one && !rest.key().empty() ? std::optional(rest) : std::nullopt;
}

KeyShape::KeyShape(const Description& description, std::vector<Rewrite> rewrites,
                   std::size_t frames)
    : rewrites_(std::move(rewrites)), frames_(frames), is_map_(!description.table) {
  const Description::Labels labels = description.labels.value_or(Description::Labels());
  for (std::size_t position = 0; position < labels.size(); ++position) {
    const auto& tag = labels[position];
    tag ? tags_.push_back(*tag) : passed_over_.push_back(position);
  }
  for (const std::string& name : description.key_names.value_or(std::vector<std::string>())) {
    const auto stacks = {"stack", "kstack", "ustack", "jstack", "dw_ustack"};
    are_stacks_.push_back(std::ranges::count(stacks, name) > 0);
    if (labels.empty()) names_.insert(names_.end(), are_stacks_.back() ? frames : 1, name);
  }
  for (std::size_t position = 0; position < names_.size(); ++position) {
    if (names_[position] == "pid" || names_[position] == "tid") merged_.push_back(position);
  }
  if (merged_.size() == names_.size()) merged_.clear();
  for (Rewrite& rewrite : rewrites_) {
    const std::optional<std::size_t> position = position_of(rewrite);
    rewrite.column = position ? *position + 1 : SIZE_MAX;
    std::erase(merged_, position.value_or(SIZE_MAX));
  }
}

std::optional<KeyBuilder> KeyShape::with_frames(Key key) const {
  if (frames_ > 1 ? !may_have_stack(key) : key.folded_stack().empty()) return std::nullopt;
  return named_by_frames(key, frames_, [this](std::size_t position, bool was_read_as_one) {
    return position < are_stacks_.size() ? are_stacks_[position] : was_read_as_one || is_map_;
  });
}

std::vector<std::string> KeyShape::segment_names() const {
  std::vector<std::string> labels;
  for (std::size_t position = 0; position < names_.size(); ++position) {
    if (std::ranges::count(merged_, position) > 0) continue;
    std::string name = names_[position].substr(
        std::min(names_[position].find_first_not_of('_'), names_[position].size()));
    if (!name.empty() && is_digit(name[0])) name.clear();
    // A scrape and a push give every series the last two.
    if (is_reserved_tag(name) || name == "job" || name == "instance") name += '_';
    std::string label = name.empty() ? key_label(position + 1) : name;
    for (int number = 2; std::ranges::count(labels, label) > 0; ++number) {
      label = name + std::to_string(number);
    }
    labels.push_back(std::move(label));
  }
  return labels;
}

std::optional<std::size_t> KeyShape::position_of(const Rewrite& rewrite) const {
  if (const auto* position = std::get_if<std::size_t>(&rewrite.column)) return *position - 1;
  const auto& name = std::get<std::string>(rewrite.column);
  // A part that is not a tag can be named as key, key2 and so on, or else as in the script.
  constexpr std::size_t kMostNamed = 9;
  for (std::size_t position = 0, keys = 0; position < tags_.size() + kMostNamed; ++position) {
    const bool is_tag = position < tags_.size() && !tags_[position].empty();
    if (name == (is_tag ? tags_[position] : key_label(++keys))) return position;
  }
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - names_.begin());
}

std::size_t KeyShape::parts_kept(std::size_t printed) const {
  return printed - static_cast<std::size_t>(std::ranges::lower_bound(passed_over_, printed) -
                                            passed_over_.begin());
}

KeyBuilder KeyShape::apply(Key key) const {
  KeyBuilder shaped;
  std::string text;
  // A tuple, or a comma in a key, gives more parts than the script shows.
  const bool merges = !merged_.empty() && key.part_count() == names_.size();
  for (std::size_t printed = 0, kept = 0; const std::string_view part : key.parts()) {
    if (std::ranges::count(passed_over_, printed++) > 0) continue;
    text = part;
    for (const Rewrite& rewrite : rewrites_) {
      if (position_of(rewrite) == kept) rewrite.match.replace_in(text, rewrite.to);
    }
    if (!merges || std::ranges::count(merged_, kept) == 0) shaped.add_part(text);
    ++kept;
  }
  return shaped;
}

}  // namespace fifomux
