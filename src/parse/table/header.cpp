#include "parse/table/header.hpp"

#include <algorithm>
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

/// A time at the start is one word, and so is "USED / LIMIT".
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
    const bool belongs = !words.empty() && are_adjacent(words.back(), word) &&
                         (word.text == "/" || words.back().text.ends_with(" /"));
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
    bool belongs = !joined.empty() && are_adjacent(joined.back(), next) &&
                   !stands_alone(joined.back()) && !stands_alone(next);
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

std::uint32_t distance(const Heading& a, const Heading& b) {
  return overlap(a, b) ? 0 : std::max(a.start, b.start) - std::min(a.end, b.end) + 1;
}

/// Gives each heading the nearest word of the upper line. Two headings with the same text get
/// different words, the first one further left.
void set_groups(Headings& headings, Headings upper) {
  std::erase_if(upper, [](const Heading& word) { return word.text.starts_with('('); });
  std::map<std::string_view, Headings::iterator> ends;
  for (auto heading = headings.rbegin(); heading != headings.rend(); ++heading) {
    auto& end = ends.try_emplace(heading->text, upper.end()).first->second;
    if (end == upper.begin()) continue;
    end = std::ranges::min_element(upper.begin(), end, {},
                                   [&](const Heading& word) { return distance(word, *heading); });
    heading->group = end->text;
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

void add_readings_by_blanks(std::string_view above, std::string_view line, std::string_view row,
                            std::vector<Header>& readings) {
  const bool is_padded = (contains(line, "  ") || line.starts_with(' ') || contains(above, "  ")) &&
                         !contains(line, "\t");
  const Headings upper = headings_of(above);
  const auto add = [&](Headings headings) {
    set_groups(headings, upper);
    if (!headings.empty()) readings.push_back({std::move(headings), std::nullopt, is_padded});
  };
  const Headings cells = words_of(row);
  Headings words = headings_of(line);
  if (words.empty() || cells.empty()) return;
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
  const Headings joined = joined_over(words, cells);
  const bool is_one_to_one = words.size() == cells.size() && !strays_from(words, cells);
  if (!is_one_to_one && joined.size() < words.size()) add(joined);
  add(words);
  if (is_one_to_one && joined.size() < words.size()) add(joined);
  if (!upper.empty()) add(overlaid(upper, headings_of(line)));
}

}  // namespace

std::vector<Header> readings_of(std::string_view above, std::string_view line, std::string_view row,
                                std::optional<char> separator) {
  std::vector<Header> readings;
  const std::string separators = separator ? std::string(1, *separator) : "\t;,";
  for (const char each : separators) {
    const auto header = contains(row, {&each, 1}) ? separated(line, each) : std::nullopt;
    if (header) readings.push_back(*header);
  }
  if (!separator) add_readings_by_blanks(above, line, row, readings);
  std::erase_if(readings,
                [](const Header& each) { return each.headings.size() > TableCells::kMost; });
  return readings;
}

}  // namespace fifomux::table
