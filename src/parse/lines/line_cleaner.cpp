#include "parse/lines/line_cleaner.hpp"

#include <algorithm>
#include <utility>

#include "base/byte_masks.hpp"
#include "parse/cells/layout.hpp"

namespace fifomux {
namespace {

constexpr char kEscape = '\x1B';

bool may_need_cleaning(std::string_view lines) {
  return lines.ends_with("\r\n") || run_hot([=](auto cpu) {
           // The padding may hold either byte, which only costs a copy.
           Word found = 0;
           for (const char* at = lines.data(); at < lines.data() + lines.size(); at += 32) {
             found |= thirty_two_equal(cpu, at, kEscape) | thirty_two_equal(cpu, at, '^');
           }
           return found != 0;
         });
}

/// The size of the sequence at the start of `text`, which sets a colour, moves the cursor or clears
/// the screen. 0 if the ESC there begins none.
std::size_t size_of_escape(std::string_view text) {
  if (text.substr(1).starts_with("(B")) return 3;
  const std::size_t end = text.find_first_not_of("0123456789;:?", 2);
  return text.substr(1).starts_with('[') && end != kNowhere && is_letter(text[end]) ? end + 1 : 0;
}

/// A long line keeps its CR, which counts towards limits.line.
std::string_view without_cr(std::string_view line) {
  if (line.ends_with('\r') && line.size() <= kLongestScanned) line.remove_suffix(1);
  return line;
}

void append_clean(std::string& out, std::string_view line) {
  const std::size_t start = out.size();
  line = without_cr(line);
  for (std::size_t at = line.find(kEscape); at != kNowhere; at = line.find(kEscape)) {
    const std::size_t size = size_of_escape(line.substr(at));
    out.append(line.substr(0, size == 0 ? at + 1 : at));
    line.remove_prefix(at + std::max<std::size_t>(size, 1));
  }
  out.append(line);
  if (std::string_view(out).substr(start).starts_with("^C")) out.erase(start, 2);
}

/// Takes "host unit[42]: " from the start of a line of the journal.
bool take_sender(std::string_view& line) {
  std::string_view rest = line;
  const auto is_in_word = [](char c) { return !is_blank(c); };
  if (take_while(rest, is_in_word).empty() || !take(rest, " ")) return false;
  const std::string_view unit = take_while(rest, is_in_word);
  if (!unit.ends_with("]:") || unit.starts_with('@') || !contains(unit, "[")) return false;
  take(rest, " ");
  line = rest;
  return true;
}

/// Takes "Mar 04 09:15:02 " or "2031-03-04T09:15:02.123456789Z ", and what the journal adds.
std::optional<TimeLine> take_stamp(std::string_view& line) {
  constexpr std::size_t kMinutesOfSyslog = 9;
  constexpr std::size_t kSizeOfDocker = 30;
  const bool is_syslog =
      line.size() > kMinutesOfSyslog && is_upper(line[0]) && line[kMinutesOfSyslog] == ':';
  const bool is_iso = line.size() > 10 && is_digit(line[0]) && line[10] == 'T';
  if (!is_syslog && !is_iso) return std::nullopt;
  const std::string_view stamp = line.substr(0, line.find(' ', kMinutesOfSyslog));
  auto time = read_time_line(stamp);
  if (!time || !time->date || !time->rest.empty()) return std::nullopt;
  std::string_view rest = line.substr(std::min(stamp.size() + 1, line.size()));
  const bool is_docker = stamp.size() == kSizeOfDocker && stamp.ends_with('Z');
  if (!take_sender(rest) && !is_syslog && !is_docker) return std::nullopt;
  line = rest;
  time->rest = {};
  return time;
}

}  // namespace

void LineCleaner::restart() {
  // The user wrote --columns for the lines as they come, so such a column is meant for the stamp.
  stamps_ = settings_.has_leading_time_column() ? Stamps::kNone : Stamps::kUnknown;
}

LineCleaner::Clean LineCleaner::next(std::string_view& lines, std::string& buffer) {
  if (settings_.format == Format::kDtrace2wf ||
      (stamps_ == Stamps::kNone && !may_need_cleaning(lines))) {
    return {std::exchange(lines, {})};
  }
  Clean clean;
  buffer.clear();
  for (bool goes_on = true; goes_on && !lines.empty();) {
    std::string_view rest = lines;
    std::string_view line = take_until(rest, '\n');
    // The journal's own notes have no stamp. Among stamped lines they become blank ones.
    const bool is_note = line.starts_with("-- ");
    if (line.size() > settings_.max_line) {
      buffer.append(line);
    } else if (stamps_ == Stamps::kNone) {
      append_clean(buffer, line);
    } else if (!is_note || stamps_ == Stamps::kUnknown) {
      line = without_cr(line);
      const auto stamp = take_stamp(line);
      if (!buffer.empty() &&
          (!stamp || !clean.stamp || stamp->time_of_day != clean.stamp->time_of_day)) {
        break;
      }
      clean.stamp = stamp;
      if (stamp) {
        stamps_ = stamps_ == Stamps::kUnknown ? Stamps::kOnFirstLine : Stamps::kOnEveryLine;
      } else if (!is_note && !trim(line).empty() && stamps_ != Stamps::kOnEveryLine) {
        stamps_ = Stamps::kNone;
      }
      goes_on = stamp.has_value();
      append_clean(buffer, line);
    }
    buffer.push_back('\n');
    lines = rest;
  }
  clean.lines = add_padding(buffer);
  return clean;
}

}  // namespace fifomux
