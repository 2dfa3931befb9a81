#include "parse/recognise/classify.hpp"

#include <algorithm>

#include "parse/recognise/header_evidence.hpp"
#include "parse/recognise/vocabulary.hpp"

namespace fifomux {
namespace {

namespace kind = line_kind;

bool is_row(const RowOrSkip& row) { return std::holds_alternative<CutLine>(row); }

bool is_header(std::string_view line, const Hints& hints, const ParseSettings& settings) {
  // Among histograms, one word by itself is a key, whatever it is.
  if (hints.has_key_lines && std::ranges::none_of(trim(line), is_blank) &&
      std::ranges::all_of(trim(line), is_letter)) {
    return false;
  }
  if (!settings.counts_lines()) return HeaderEvidence(line, settings.columns).is_clear();
  // With no value column, any line could be a row. So once rows have come, a header must be in
  // capitals: "file open" could be either.
  const bool could_be = !hints.has_entries || is_in_capitals(line);
  return could_be && HeaderEvidence(line, settings.columns).is_sure();
}

/// A row outranks a banner that is known only by its first word, if it fits the user's columns, or
/// by a Ctrl-C, which any command line can have. `text` is the line, or what follows its time.
bool is_banner_here(std::string_view line, std::string_view text, const Hints& hints,
                    const ParseSettings& settings) {
  if (!is_banner(text)) return false;
  const bool is_in_doubt =
      contains(text, "Ctrl")
          ? banner_may_be_row(line) && (hints.has_entries || has_inner_padding(line))
          : line == text && !settings.columns.empty() && !contains(line, "...") &&
                !contains(line, " probe");
  return !is_in_doubt || (!hints.has_entries && settings.counts_lines()) ||
         !is_row_by_itself(line, settings);
}

/// sysstat's tools print "Average:" in place of the time, so such a line would fit --columns.
bool is_footer_here(std::string_view line, const ParseSettings& settings) {
  if (settings.has_leading_time_column() && line.starts_with("Average:")) return true;
  // "-  total  -  10" has a dash for each other key.
  if (!trim_left(line).starts_with("- ") || !settings.columns.empty() ||
      settings.declared_values > 0) {
    return false;
  }
  take_last_word(line);
  return any_word(line, is_total_label) && !any_word(line, [](std::string_view word) {
           return word != "-" && !is_total_label(word);
         });
}

/// "Watching PID 4242" and "Started 4 March 2031", above the first table.
bool ends_in_identifier(std::string_view line) {
  const bool is_sentence = is_prose(line);
  const std::string_view number = take_last_word(line);
  const std::string_view word = take_last_word(line);
  return is_sentence && is_digits(number) && !trim(line).empty() &&
         (table::names_identifier(word) || (number.size() == 4 && is_calendar_word(word)));
}

/// What DTrace prints in widths of its own, which leave little doubt.
std::optional<LineKind> classify_dtrace_line(std::string_view line, const Hints& hints,
                                             const ParseSettings& settings) {
  if (const auto header = dtrace::read_header(line)) return kind::BarHeader{*header};
  if (settings.may_have_stacks() && (dtrace::is_frame(line) || dtrace::is_dump_heading(line))) {
    return kind::Frame{};
  }
  if (dtrace::is_cpu_part(line)) return kind::CpuPart{};
  if (hints.has_key_lines && dtrace::is_lone_string(line) && settings.sections.empty() &&
      settings.columns.empty()) {
    return kind::Text{Skip::kNoValue};  // unless a histogram or a stack follows
  }
  if (auto row = infer_row_in_default_widths(line, settings)) return kind::Text{std::move(*row)};
  return std::nullopt;
}

kind::Probe classify_probe(std::string_view rest, const Hints& hints,
                           const ParseSettings& settings) {
  kind::Probe probe{read_time_line(rest), rest};
  if (trim(rest).empty() || (probe.time && probe.time->rest.empty())) return probe;
  if (const Section* section = find_section(rest, settings)) {
    probe.printed = kind::Title{section};
  } else if (HeaderEvidence(rest, settings.columns).is_clear() || is_banner(rest)) {
    probe.printed = kind::Header{};
  } else {
    RowOrSkip row = infer_row(rest, hints.last_row_width, settings);
    const bool is_lone_value = is_row(row) && std::get<CutLine>(row).fields.size() == 1;
    if (settings.columns.empty() && (probe.time || dtrace::is_traced(rest) || is_lone_value)) {
      probe.printed = kind::Probe::Traced{};
    } else {
      probe.printed = kind::Text{std::move(row)};
    }
  }
  return probe;
}

/// Whether nothing that could be a row follows the time.
bool stands_alone(const TimeLine& time, const ParseSettings& settings) {
  const bool is_summary = time.date && time.rest.starts_with(',') && !settings.separator;
  return time.rest.empty() || is_summary || (is_load_line(time.rest) && settings.columns.empty());
}

LineKind classify_timed_line(std::string_view line, const TimeLine& time, const Hints& hints,
                             const ParseSettings& settings) {
  using Rest = kind::Time::Rest;
  const bool has_words = std::ranges::any_of(time.rest, is_alphanumeric);
  const Rest rest = has_words && !is_load_line(time.rest) ? Rest::kSummary : Rest::kNothing;
  if (stands_alone(time, settings)) return kind::Time{time, rest};
  RowOrSkip row = infer_row(line, hints.last_row_width, settings);
  if (is_banner_here(line, time.rest, hints, settings) ||
      (!is_row(row) && HeaderEvidence(time.rest, settings.columns).is_clear())) {
    return kind::Header{time};
  }
  if (is_row(row) && !settings.columns.empty()) return kind::Text{std::move(row), time};
  const bool is_like_row =
      rest == Rest::kSummary && any_word(time.rest, read_local_number) && !time.rest.ends_with(':');
  return kind::Time{time, is_like_row ? Rest::kRow : rest};
}

/// The kinds of line that are known by their form or by the settings, whatever else they hold.
std::optional<LineKind> classify_by_form(std::string_view line, const Hints& hints,
                                         const ParseSettings& settings) {
  if (trim_right(line).empty()) return kind::Blank{};
  if (auto found = classify_dtrace_line(line, hints, settings)) return found;
  if (const Section* section = find_section(line, settings)) return kind::Title{section};
  if (const auto rest = dtrace::after_probe_name(line)) {
    return classify_probe(*rest, hints, settings);
  }
  if (dtrace::is_flow_line(line)) return kind::Flow{};
  if (is_footer_here(line, settings)) return kind::Footer{};
  return std::nullopt;
}

}  // namespace

LineKind classify(std::string_view line, const Hints& hints, const ParseSettings& settings) {
  if (auto found = classify_by_form(line, hints, settings)) return std::move(*found);
  // Amid one printa(), what looks like a time or a header is a key.
  if (settings.declared_values > 0) {
    return kind::Text{infer_row(line, hints.last_row_width, settings)};
  }
  if (const auto time = read_time_line(line)) {
    return classify_timed_line(line, *time, hints, settings);
  }
  if (is_banner_here(line, line, hints, settings)) return kind::Banner{};
  if (is_header(line, hints, settings)) return kind::Header{};
  if (!hints.has_entries && settings.columns.empty() && ends_in_identifier(line)) {
    return kind::Text{Skip::kIdentifier};
  }
  return kind::Text{infer_row(line, hints.last_row_width, settings)};
}

const Section* find_section(std::string_view line, const ParseSettings& settings) {
  const auto found = std::ranges::find_if(settings.sections, [&](const Section& section) {
    return section.title && section.title->found_in(line);
  });
  return found == settings.sections.end() ? nullptr : &*found;
}

}  // namespace fifomux
