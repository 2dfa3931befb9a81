#include "parse/frame/preamble.hpp"

#include <algorithm>
#include <utility>

#include "parse/cells/cell.hpp"
#include "parse/recognise/header_evidence.hpp"

namespace fifomux {
namespace {

// A summary, a title, two lines of header, and blank lines between them.
constexpr std::size_t kMostWaiting = 7;

bool is_padded(std::string_view text) { return has_inner_padding(text) || contains(text, "--"); }

/// A title ends in a colon or a comma, or else is worded like no row.
bool is_worded_as_title(std::string_view text, bool is_set_off) {
  text = trim(text);
  if (ends_like_title(text)) return true;
  return !is_padded(text) && !contains(text, "\t") && std::ranges::any_of(text, is_letter) &&
         (is_set_off || !any_word(text, read_local_number) ||
          (is_upper(text[0]) && count_words(text) > 3));
}

}  // namespace

/// Explains the line as `meaning`. If that is empty, the line counts as skipped.
void Preamble::report(const Waiting& line, std::string_view meaning) {
  const Line whole{line.text, line.number};
  if (line.kind == Kind::kBlank) return report_.explain(whole, "blank");
  if (meaning.empty() && line.kind != Kind::kTextUnderRow && may_be_header(line.text) &&
      HeaderEvidence(without_leading_time(line.text)).needs_no_row()) {
    meaning = "header";
  }
  meaning.empty() ? report_.skipped(whole, line.why) : report_.explain(whole, meaning);
}

void Preamble::add(const Line& line, Kind kind, Skip why) {
  if (lines_.size() == kMostWaiting) {
    report(lines_.front(), {});
    lines_.erase(lines_.begin());
  }
  lines_.push_back({std::string(line.text), line.number, kind, why});
}

std::string Preamble::take_timed(std::uint64_t number, const Test& is_wanted) {
  if (lines_.empty() || lines_.back().number != number || !is_wanted(lines_.back().text) ||
      (lines_.back().kind != Kind::kSummary && lines_.back().kind != Kind::kTimedRow)) {
    return {};
  }
  std::string text = std::move(lines_.back().text);
  lines_.pop_back();
  return text;
}

bool Preamble::may_end_in_header() const {
  const auto last = std::find_if(lines_.rbegin(), lines_.rend(),
                                 [](const Waiting& line) { return line.kind != Kind::kBlank; });
  return last != lines_.rend() && may_be_header(last->text) &&
         (is_padded(last->text) || last->text.find_first_of(",;\t") < last->text.size() - 1);
}

std::string Preamble::resolve(Next next) {
  std::vector<std::string_view> meanings(lines_.size());
  std::string title;
  bool is_over_rule = next == Next::kRule;  // so both lines of a header may be among these
  if (is_over_rule) next = Next::kHeader;
  bool is_set_off = next == Next::kHeader;  // from the rows
  bool may_be_upper_line = next == Next::kHeader;
  for (std::size_t index = lines_.size(); index-- > 0 && next != Next::kNothing;) {
    const Waiting& line = lines_[index];
    const std::string_view text = trim(line.text);
    // Under --columns no table is planned, so a header is known only by its words.
    const bool is_header = (std::exchange(may_be_upper_line, false) ||
                            (line.why == Skip::kColumns && HeaderEvidence(text).is_likely())) &&
                           line.kind <= Kind::kTextUnderRow && is_padded(text) &&
                           may_be_header(text);
    if (line.kind == Kind::kBlank) {
      is_set_off = true;
    } else if (is_header) {
      meanings[index] = "header";
      may_be_upper_line = std::exchange(is_over_rule, false) || line.why == Skip::kColumns;
    } else if (line.kind == Kind::kSummary || line.kind == Kind::kTimedRow) {
      if (line.kind == Kind::kSummary || next == Next::kHeader) {
        meanings[index] = "time and summary";
      }
      if (title.empty() && ends_like_title(text)) title = text;
      break;
    } else if (title.empty() && is_worded_as_title(text, is_set_off) &&
               (line.kind == Kind::kText || next == Next::kHeader || text.ends_with(','))) {
      title = text;
      // One in lower case, just above rows, could as well be a row that failed.
      const bool is_sure =
          is_set_off || text.ends_with(',') || (is_upper(text[0]) && line.why == Skip::kNoValue);
      if (is_sure) meanings[index] = "title";
    }
  }
  for (std::size_t index = 0; index < lines_.size(); ++index) {
    report(lines_[index], meanings[index]);
  }
  lines_.clear();
  return title;
}

std::string Preamble::resolve_as_header(std::uint64_t number) {
  const auto header = std::ranges::find(lines_, number, &Waiting::number);
  if (header == lines_.end()) return {};
  const std::vector<Waiting> from_header(header, lines_.end());
  lines_.erase(header, lines_.end());
  std::string title = resolve(Next::kHeader);
  for (const Waiting& line : from_header) {
    report(line, line.number == number ? "header" : "time and summary");
  }
  return title;
}

}  // namespace fifomux
