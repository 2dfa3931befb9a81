#include "parse/table/header.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "parse/cells/cell_cutters.hpp"
#include "parse/recognise/header_evidence.hpp"
#include "parse/recognise/vocabulary.hpp"

namespace fifomux::table {
namespace {

using Headings = std::vector<Heading>;

bool overlap(const Heading& a, const Heading& b) { return a.start < b.end && b.start < a.end; }
bool are_adjacent(const Heading& a, const Heading& b) { return a.end + 1 == b.start; }

void join(Heading& heading, const Heading& next) {
  heading.text += ' ' + next.text;
  heading.end = next.end;
}

/// A time at the start is one word, and so are "USED / LIMIT" and "1.5 s".
Headings words_of(std::string_view line) {
  const auto span_of = [&](std::string_view part) {
    const auto start = static_cast<std::uint32_t>(part.data() - line.data());
    return Heading{std::string(part), start, start + static_cast<std::uint32_t>(part.size())};
  };
  Headings words;
  std::string_view rest = without_leading_time(line);
  if (const std::string_view time = trim(line.substr(0, line.size() - rest.size()));
      !time.empty()) {
    words.push_back(span_of(time));
    words[0].clock_words = static_cast<std::uint8_t>(count_words(time));
  }
  while (!trim_left(rest).empty()) {
    const Heading word = span_of(take_word(rest));
    const bool belongs =
        !words.empty() && are_adjacent(words.back(), word) &&
        ((word.text == "/" && !trim(rest).empty()) || words.back().text.ends_with(" /") ||
         (is_number(words.back().text) && is_quantity(words.back().text + word.text) &&
          (word.text.size() > 1 ? read_unit(word.text).has_value()
                                : is_lower(word.text[0]) && contains(words.back().text, "."))));
    belongs ? join(words.back(), word) : words.push_back(word);
  }
  return words;
}

/// Joins what can only be one heading: "TIME (ns)", "# CALLS" and "CPU %".
Headings headings_of(std::string_view line) {
  Headings headings;
  for (Heading& word : words_of(line)) {
    const std::string_view before = headings.empty() ? std::string_view() : headings.back().text;
    const bool belongs =
        !headings.empty() && are_adjacent(headings.back(), word) &&
        (word.text.starts_with('(') || word.text == "%" || before == "#" || before == "%");
    belongs ? join(headings.back(), word) : headings.push_back(std::move(word));
  }
  return headings;
}

/// Joins neighbours that have only one word of the row between them, as "In BW" has.
Headings joined_over(const Headings& headings, const Headings& row) {
  const auto stands_alone = [](const Heading& heading) {
    const Term term = look_up(heading.text);
    return heading.clock_words > 0 ||
           (term.sense >= Sense::kProcessId && term.sense <= Sense::kUser && !term.is_doubtful);
  };
  Headings joined;
  for (const Heading& next : headings) {
    const auto is_under_both = [&](const Heading& cell) {
      return cell.start == joined.back().start && contains(cell.text, " / ");
    };
    bool belongs = !joined.empty() && are_adjacent(joined.back(), next) && !stands_alone(next) &&
                   (!stands_alone(joined.back()) || std::ranges::any_of(row, is_under_both));
    if (belongs) {
      const auto under = [&](const Heading& heading) {
        return std::ranges::find_if(row, [&](const Heading& w) { return overlap(w, heading); });
      };
      const auto left = under(joined.back());
      const auto right = under(next);
      // One with nothing under it goes with the next, if the cell on its left is flush right.
      const bool goes_with_next = left != row.end() && left->end == joined.back().end &&
                                  &next != &headings.back() && are_adjacent(next, *(&next + 1));
      const bool may_be_missing = look_up(next.text).sense == Sense::kFreeText;
      // A measure with an empty cell, before a label that is flush left.
      const bool is_missing = right != row.end() && right->start == next.start &&
                              is_measure(look_up(joined.back().text).sense) &&
                              look_up(next.text).sense == Sense::kLabel;
      belongs = (left == row.end() && !is_missing) || (left != row.end() && left == right) ||
                (right == row.end() && !may_be_missing && !goes_with_next);
    }
    belongs ? join(joined.back(), next) : joined.push_back(next);
  }
  return joined;
}

/// Whether a word of the row stands under the next heading, though nothing has pushed it there.
bool strays_from(const Headings& headings, const Headings& row) {
  const auto [heading, word] = std::ranges::mismatch(headings, row, overlap);
  return heading != headings.begin() && headings.end() - heading > 1 &&
         overlap(*word, heading[1]) && word[-1].end < heading->start;
}

/// The lower line's headings, and those of the upper that have none beneath them.
Headings overlaid(const Headings& upper, Headings lower) {
  const Headings own = lower;
  for (const Heading& heading : upper) {
    if (std::ranges::none_of(own, [&](const Heading& each) { return overlap(each, heading); })) {
      lower.push_back(heading);
    }
  }
  std::ranges::sort(lower, {}, &Heading::start);
  return lower;
}

/// The word of the upper line that covers most of `span`, or else is nearest.
Headings::iterator word_over(const Heading& span, Headings::iterator first,
                             Headings::iterator end) {
  return std::ranges::min_element(first, end, {}, [&](const Heading& word) {
    return std::int64_t{std::max(word.start, span.start)} - std::min(word.end, span.end);
  });
}

/// Gives each heading its word of the upper line, which may stand anywhere over its group. Where
/// headings repeat, their first, second or later occurrences that stand together are one group.
void set_groups(Headings& headings, Headings upper) {
  std::erase_if(upper, [](const Heading& word) {
    return word.text.starts_with('(') || name_of_heading(word.text).empty();
  });
  if (upper.empty()) return;
  std::map<std::string_view, int> seen;
  std::vector<int> occurrences;
  for (const Heading& heading : headings) occurrences.push_back(++seen[heading.text]);
  std::map<std::string_view, Headings::iterator> ends;  // no two alike may have one group
  for (std::size_t end = headings.size(), first = 0; end > 0; end = first) {
    const auto is_with_last = [&](std::size_t index) {
      return seen[headings[index].text] > 1 && occurrences[index] == occurrences[end - 1] &&
             seen[headings[index].text] == seen[headings[end - 1].text];
    };
    for (first = end - 1; first > 0 && is_with_last(first - 1);) --first;
    const std::span group = std::span(headings).subspan(first, end - first);
    const auto limit = ends.try_emplace(group[0].text, upper.end()).first->second;
    if (limit == upper.begin()) continue;
    const auto word = word_over({"", group.front().start, group.back().end}, upper.begin(), limit);
    for (Heading& heading : group) {
      heading.group = word->text;
      ends[heading.text] = word;
    }
  }
}

/// Joins the words that a description has as one heading.
Headings joined_as_described(const Headings& words, const ToolTable& table) {
  Headings joined;
  for (auto word = words.begin(); word != words.end(); ++word) {
    Heading longer = joined.emplace_back(*word);
    for (auto next = word + 1; next != words.end() && are_adjacent(longer, *next); ++next) {
      join(longer, *next);
      const auto is_it = [name = name_of_heading(longer.text)](const ToolColumn& column) {
        return contains(column.heading, " ") && name_of_heading(column.heading) == name;
      };
      if (name_of_heading(next->text).empty() || std::ranges::none_of(table.columns, is_it)) {
        continue;
      }
      joined.back() = longer;
      word = next;
    }
  }
  return joined;
}

/// Joins neighbours with no gap between them in the `overprint` of the rows, and those with nothing
/// under them to the one before.
Headings joined_by_gaps(const Headings& words, std::string_view overprint) {
  const auto is_empty = [=](std::size_t start, std::size_t end) {
    return start >= overprint.size() || trim(overprint.substr(start, end - start)).empty();
  };
  Headings joined;
  for (const Heading& next : words) {
    const bool belongs =
        !joined.empty() && are_adjacent(joined.back(), next) &&
        (!is_empty(next.start - 1, next.start) ||
         is_empty(joined.back().start, joined.back().end) ||
         (is_empty(next.start, next.end) && look_up(next.text).sense != Sense::kLabel));
    belongs ? join(joined.back(), next) : joined.push_back(next);
  }
  return joined;
}

/// Whether a name follows the number under the last heading.
bool has_unheaded_end(const Headings& headings, const Headings& row) {
  if (row.size() <= headings.size()) return false;
  const Heading& last = row[headings.size() - 1];
  const Heading& next = row[headings.size()];
  const Sense sense = look_up(headings.back().text).sense;
  return is_quantity(last.text) && (sense == Sense::kUnknown || is_measure(sense)) &&
         next.start > headings.back().end && !is_digit(next.text[0]) && !read_unit(next.text) &&
         !is_quantity(last.text + next.text) && !is_placeholder(next.text);
}

/// Gives each heading its column of the description: by its group too, if that is given, and
/// otherwise in turn among those that are alike.
void describe(Headings& headings, const ToolTable& table) {
  std::multimap<std::string, const ToolColumn*> columns;
  for (const ToolColumn& column : table.columns) {
    const std::string name = name_of_heading(column.heading);
    columns.emplace(name.empty() ? column.heading : name, &column);
  }
  for (Heading& heading : headings) {
    // A time is no heading. It has a role only if the first column has an empty one.
    if (heading.clock_words > 0) {
      if (table.columns[0].heading.empty()) heading.described = table.columns.data();
      continue;
    }
    const std::string name = name_of_heading(heading.text);
    const bool may_be_any = !name.empty() && look_up(heading.text).sense != Sense::kTime;
    for (const std::string& key :
         {name_of_heading(heading.group + ' ' + heading.text), name.empty() ? heading.text : name,
          std::string(may_be_any ? HeadingRule::kTheRest : "\n")}) {
      const auto [first, end] = columns.equal_range(key);
      if (first == end || (name.empty() && key != heading.text)) continue;
      heading.described = first->second;
      if (std::next(first) != end) columns.erase(first);
      break;
    }
  }
}

std::optional<Header> separated(std::string_view line, char separator) {
  Header header{.separator = separator};
  for (bool has_more = true; has_more;) {
    std::string_view text;
    has_more = take_separated(line, separator, text);
    if (text.empty() && !has_more) break;
    if (text.empty() && (separator == '\t' || !header.headings.empty())) return std::nullopt;
    header.headings.push_back({std::string(text)});
  }
  return header.headings.size() > 1 ? std::optional(header) : std::nullopt;
}

void add_readings_by_blanks(const Evidence& evidence, const ToolTable* described,
                            std::vector<Header>& readings) {
  const bool has_bars = contains(evidence.header.line, "|");
  const auto without_bars = [=](std::string text) {
    if (has_bars) std::ranges::replace(text, '|', ' ');
    return text;
  };
  const std::string line = without_bars(evidence.header.line);
  const std::string above = without_bars(evidence.header.above);
  const bool is_padded = (contains(line, "  ") || line.starts_with(' ') || contains(above, "  ")) &&
                         !contains(line, "\t");
  const Headings upper = headings_of(above);
  const Headings cells = words_of(without_bars(evidence.row));
  const auto add = [&](Headings headings) {
    set_groups(headings, upper);
    const bool wants_unheaded_end = described != nullptr && described->columns.size() > 1 &&
                                    described->columns.back().heading.empty() &&
                                    cells.size() > headings.size();
    if (wants_unheaded_end || has_unheaded_end(headings, cells)) {
      headings.push_back({"", cells[headings.size()].start, cells.back().end});
    }
    readings.push_back({std::move(headings), std::nullopt, is_padded, has_bars});
  };
  Headings words = headings_of(line);
  if (words.empty() || cells.empty()) return;
  if (described != nullptr) words = joined_as_described(words, *described);
  // The "on" of "Mounted on" heads no column, and names none.
  if (words.size() > 2 && are_adjacent(words.end()[-2], words.back()) &&
      is_lower(words.back().text[0]) && look_up(words.back().text).sense == Sense::kProse &&
      look_up(words.end()[-2].text).sense == Sense::kLabel) {
    words.end()[-2].end = words.back().end;
    words.end()[-2].unnamed_end = words.back().text;
    words.pop_back();
  }
  if (!evidence.overprint.empty()) {
    if (is_padded) add(joined_by_gaps(words, without_bars(evidence.overprint)));
    return;
  }
  if (!is_padded) return add(words);

  // "avg-cpu:" has nothing under it, and "Mem:" nothing above it.
  if (words.size() > 1 && words[0].clock_words == 0 && cells[0].start > words[0].end &&
      overlap(cells[0], words[1]) && cells.size() < words.size()) {
    words.erase(words.begin());
  } else if (cells[0].end < words[0].start && cells.size() > words.size() &&
             !is_number(cells[0].text) && is_digit(cells[1].text[0]) &&
             !are_adjacent(cells[0], cells[1])) {
    if (!upper.empty()) add(overlaid(upper, words));
    words.insert(words.begin(), {"", cells[0].start, cells[0].end});
  }
  const Headings joined = described != nullptr ? words : joined_over(words, cells);
  const bool is_one_to_one = words.size() == cells.size() && !strays_from(words, cells);
  if (!is_one_to_one && joined.size() < words.size()) add(joined);
  add(words);
  if (is_one_to_one && joined.size() < words.size()) add(joined);
  if (!upper.empty()) add(overlaid(upper, headings_of(line)));
}

}  // namespace

std::vector<Header> readings_of(const Evidence& evidence, std::optional<char> separator,
                                const ToolTable* described) {
  std::vector<Header> readings;
  const std::string separators = separator ? std::string(1, *separator) : "\t;,";
  for (const char each : separators) {
    const auto header =
        contains(evidence.row, {&each, 1}) ? separated(evidence.header.line, each) : std::nullopt;
    if (header) readings.push_back(*header);
  }
  if (!separator) add_readings_by_blanks(evidence, described, readings);
  std::erase_if(readings,
                [](const Header& each) { return each.headings.size() > TableCells::kMost; });
  for (Header& header : readings) {
    if (described != nullptr) describe(header.headings, *described);
  }
  return readings;
}

}  // namespace fifomux::table
