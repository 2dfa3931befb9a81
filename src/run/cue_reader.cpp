#include "run/cue_reader.hpp"

#include <algorithm>
#include <variant>

#include "base/words.hpp"
#include "run/script/cues.hpp"

namespace fifomux::run {
namespace {

std::int64_t count_of(std::string_view text, std::string_view part) {
  std::int64_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != kNowhere; ++at) ++count;
  return count;
}

/// How many of a bpftrace map's keys a line shows. Each bucket that is not empty takes one.
std::int64_t keys_in(std::string_view line) {
  if (line.starts_with('{')) {
    const std::int64_t buckets = count_of(line, "\"count\": ");
    return buckets > 0 ? buckets - count_of(line, "\"count\": 0") : count_of(line, "\": ");
  }
  const bool is_bucket = line.ends_with('|') && !contains(line, " 0 |");
  return is_bucket || (contains(line, "]: ") && !line.ends_with("]: ")) ? 1 : 0;
}

/// As DTrace prints it before a clause of ours, unless it is quiet.
bool is_name_of_our_probe(std::string_view text) {
  return contains(text, ":tick-") || contains(text, ":END ");
}

}  // namespace

void CueReader::start(std::string token) {
  token_ = std::move(token);
  progress_ = {};
}

void CueReader::end() {
  unfinished_.clear();
  is_unfinished_text_ = has_ended_line_ = false;
  // A tick whose last printing is over lacks nothing.
  if (std::exchange(region_, Region::kNone) == Region::kNone) end_totals();
  if (const auto torn = std::exchange(totals_, std::nullopt)) out_.lose_tick(torn->lines);
}

/// Marks begin with a NUL, so this also keeps the tracer from forging one.
std::string CueReader::cleaned(std::string_view text) const {
  std::string clean(text);
  for (std::size_t at = 0; (at = clean.find('\0', at)) != kNowhere;) clean[at] = '?';
  for (std::size_t at = 0; !token_.empty() && (at = clean.find(token_, at)) != kNowhere;) {
    clean.erase(at, token_.size());
  }
  return clean;
}

void CueReader::read(std::string_view lines, Moment printed) {
  while (!lines.empty()) {
    const std::size_t token = token_.empty() ? kNowhere : lines.find(token_);
    const std::size_t start = token == kNowhere ? lines.size() : lines.rfind('\n', token) + 1;
    const std::string_view taken = lines.substr(0, start > 0 ? start : lines.find('\n') + 1);
    lines.remove_prefix(taken.size());
    if (start == 0) {
      read_line_with_token(taken, printed);
    } else {
      taken.find('\0') == kNowhere ? take_lines(taken, printed)
                                   : take_lines(cleaned(taken), printed);
    }
  }
}

void CueReader::read_line_with_token(std::string_view line, Moment printed) {
  if (std::string_view rest = line; take(rest, R"({"type": "printf", "data": "@)" + token_ + ' ')) {
    return read_cue(take_until(rest, '\\'), {}, printed);
  }
  if (const std::size_t at = line.find('\0' + token_ + ' '); at != kNowhere) {
    std::string_view rest = line.substr(at + token_.size() + 2);
    return read_cue(take_until(rest, '\n'), line.substr(0, at), printed);
  }
  const bool is_key = region_ == Region::kAggregation && totals_ &&
                      (!totals_->declared.back().names_itself || line.starts_with('@') ||
                       (line.starts_with('{') && !line.starts_with(R"({"type": "printf")")));
  if (is_key) return take_lines(cleaned(line), printed);
  is_unfinished_text_ = false;
  if (!progress_.is_exiting) {
    out_.add_lines(std::exchange(unfinished_, {}) + cleaned(line), true, printed);
  }
}

void CueReader::read_cue(std::string_view words, std::string_view before, Moment printed) {
  using Printer = mark::Aggregation::Printer;
  if (take(words, cue::kNote)) return notes_.emplace_back(words), void();
  if (words == cue::kRead || words == cue::kAddedTo) {
    // The totals of a wrapper's next tracer begin at zero again.
    end();
    if (progress_.is_read) out_.start_again(printed);
    progress_ = {true, words == cue::kAddedTo, progress_.has_begun};
    return;
  }
  const auto mark = mark::read_words(words);
  const auto* aggregation = mark ? std::get_if<mark::Aggregation>(&*mark) : nullptr;
  const auto* text = mark ? std::get_if<mark::Text>(&*mark) : nullptr;
  const bool is_ours =
      words == cue::kExit || (aggregation != nullptr && aggregation->printer == Printer::kRunner);
  if (!before.empty() && !(is_ours && is_name_of_our_probe(before)) &&
      unfinished_.size() < most_held_) {
    unfinished_ += cleaned(before);
    is_unfinished_text_ |=
        region_ == Region::kText || region_ == Region::kOwnForm || has_cue(before);
  }
  progress_.has_begun = true;
  if (aggregation != nullptr) return begin_aggregation(*aggregation, printed);
  if (text != nullptr && !text->values.empty()) {
    totals(printed).text += mark::line_of(*text);
    region_ = Region::kOwnForm;
    return;
  }
  const Region last = std::exchange(region_, text != nullptr ? Region::kText : Region::kNone);
  if (words == cue::kExit || (mark && std::holds_alternative<mark::Tick>(*mark))) {
    end_totals();
    progress_.is_exiting |= words == cue::kExit;
  } else if (totals_ && last >= Region::kOwnForm) {
    totals_->text += mark::line_of(mark::Data{});
  }
}

void CueReader::begin_aggregation(const mark::Aggregation& aggregation, Moment printed) {
  // bpftrace can lose any line, including the cue that ends a tick.
  const auto is_same = [&](const mark::Aggregation& each) {
    return each.name == aggregation.name && each.form == aggregation.form;
  };
  if (totals_ && region_ != Region::kOwnForm && std::ranges::any_of(totals_->declared, is_same)) {
    end_totals();
  }
  has_ended_line_ =
      aggregation.printer == mark::Aggregation::Printer::kScript && !unfinished_.empty();
  if (has_ended_line_) {
    if (totals_ && region_ == Region::kAggregation) totals_->text += mark::line_of(mark::Data{});
    pass_on(std::exchange(unfinished_, {}) + '\n', std::exchange(is_unfinished_text_, false),
            printed);
  }
  region_ = Region::kAggregation;
  Totals& open = totals(printed);
  open.declared.push_back(aggregation);
  open.keys = 0;
  open.text += mark::line_of(aggregation);
}

void CueReader::take_lines(std::string_view lines, Moment printed) {
  if (region_ == Region::kAggregation && totals_) {
    if (std::exchange(has_ended_line_, false)) take(lines, "\n");
    pass_on(lines, false, printed);
    return count_keys(*totals_, lines);
  }
  if (!unfinished_.empty()) {
    const bool is_text = std::exchange(is_unfinished_text_, false) || region_ == Region::kText;
    pass_on(std::exchange(unfinished_, {}).append(take_until(lines, '\n')) + '\n',
            is_text && region_ != Region::kOwnForm, printed);
  }
  if (!lines.empty()) pass_on(lines, region_ == Region::kText, printed);
}

void CueReader::pass_on(std::string_view lines, bool is_text, Moment printed) {
  if (totals_) {
    totals_->lines += static_cast<std::size_t>(std::ranges::count(lines, '\n'));
    if (totals_->text.size() < most_held_) {
      is_text ? totals_->text += as_text(lines) : totals_->text += lines;
    }
  } else if (!progress_.is_exiting) {
    out_.add_lines(lines, is_text, printed);
  }
  // At its exit the tracer prints what has been printed already, and its scratch maps. Only
  // messages matter, and those begin with a word.
  while (!totals_ && progress_.is_exiting && !lines.empty()) {
    const std::string_view line = take_until(lines, '\n');
    if (!line.empty() && is_letter(line[0])) out_.message(line, printed);
  }
}

void CueReader::count_keys(Totals& totals, std::string_view lines) {
  const mark::Aggregation& aggregation = totals.declared.back();
  const std::int64_t most = aggregation.most_keys;
  while (totals.keys < most && !lines.empty()) {
    totals.keys += keys_in(take_until(lines, '\n'));
    // This is bpftrace's own warning, which its older releases do not print.
    if (totals.keys >= most) {
      totals.text += mark::line_of(mark::Message{"WARNING: Map full: @" + aggregation.name});
    }
  }
  if (aggregation.meaning.is_running &&
      aggregation.printer == mark::Aggregation::Printer::kRunner &&
      (totals.keys > most / 10 * 9 || totals.text.size() > most_held_ / 4)) {
    progress_.nearly_full = aggregation.name;
  }
}

void CueReader::end_totals() {
  const std::optional<Totals> totals = std::exchange(totals_, std::nullopt);
  if (!totals) return;
  if (totals->text.size() >= most_held_) return out_.lose_tick(totals->lines);
  std::string names;
  for (const mark::Aggregation& each : totals->declared) names += each.name + ' ';
  out_.add_totals(std::move(names), totals->text, totals->lines, totals->printed);
}

}  // namespace fifomux::run
