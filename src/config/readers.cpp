#include "config/readers.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "base/text.hpp"
#include "metric/name.hpp"
#include "os/access.hpp"
#include "os/fd.hpp"
#include "os/file.hpp"
#include "parse/cells/layout.hpp"
#include "yaml/messages.hpp"

namespace fifomux {
namespace {

RatioRule read_ratio(const Value& value) {
  RatioRule ratio;
  for (const Value& member : value.members()) {
    const auto name = [&] {
      return checked_segment(member.text().substr(member.text().starts_with('@') ? 1 : 0));
    };
    if (member.key == "name") {
      ratio.name = name();
    } else if (member.key == "of") {
      ratio.of = name();
    } else if (member.key == "per") {
      ratio.per = name();
    } else if (member.key == "scale") {
      ratio.scale = read_scale(member);
    } else {
      throw SettingError(unknown_word("key", member.key, {"name", "of", "per", "scale"}, {}));
    }
  }
  if (ratio.name.empty() || ratio.of.empty() || ratio.per.empty()) {
    refuse("a ratio needs name, of and per");
  }
  if (ratio.of == ratio.per || ratio.name == ratio.of || ratio.name == ratio.per) {
    refuse("a ratio's name, of and per must all differ");
  }
  return ratio;
}

Rewrite read_rewrite(const Value& value) {
  Rewrite rewrite;
  for (const Value& member : value.members()) {
    if (member.key == "column") {
      const std::string text = read_text(member);
      rewrite.column = is_digit(text[0]) ? decltype(rewrite.column)(read_count(member)) : text;
    } else if (member.key == "match") {
      rewrite.match = read_pattern(member);
    } else if (member.key == "to") {
      rewrite.to = member.text();
    } else {
      throw SettingError(unknown_word("key", member.key, {"column", "match", "to"}, {}));
    }
  }
  for (const char* key : {"column", "match", "to"}) {
    if (std::ranges::count(value.members(), key, &Value::key) > 0) continue;
    refuse(
        R"(a rewrite needs column, match and to, as in {{column: 1, match: "-[0-9]+$", to: ""}})");
  }
  rewrite.to = rewrite.match.checked_replacement(rewrite.to);
  return rewrite;
}

std::optional<double> parse_real(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' && std::isfinite(number) ? std::optional(number)
                                                                : std::nullopt;
}

template <typename Item, typename Name>
void refuse_repeats(const std::vector<Item>& items, Name name_of) {
  for (auto item = items.begin(); item != items.end(); ++item) {
    const std::string name = std::invoke(name_of, *item);
    if (std::ranges::count(items.begin(), item, name, name_of) > 0) {
      refuse("\"{}\" is given twice; keep one", name);
    }
  }
}

}  // namespace

std::size_t read_count(const Value& value) { return parse_positive(value.text()); }
Duration read_duration(const Value& value) { return parse_duration(value.text()); }

Bytes read_size(const Value& value) {
  const Bytes size = parse_size(value.text());
  if (size == 0) refuse("it must be above zero");
  return size;
}

Duration read_nonzero_duration(const Value& value) {
  if (read_duration(value) == Duration::zero()) refuse("it must be at least 1ms");
  return read_duration(value);
}

Duration read_period(const Value& value) {
  if (is_digit(read_text(value)[0])) return read_nonzero_duration(value);
  return read_switch(value) ? std::chrono::seconds(10) : Duration::zero();
}

double read_scale(const Value& value) {
  const double scale = parse_real(value.text()).value_or(0);
  if (scale <= 0) {
    refuse("\"{}\" is not a number above zero; write 1000, 0.001 or 1e-6", value.text());
  }
  return scale;
}

std::string read_metric_path(const Value& value) {
  std::string_view text = value.text();
  if (text.ends_with('.')) text.remove_suffix(1);
  if (!text.empty() && legal_path(text) != text) {
    refuse("\"{}\" is not a metric path; use letters, digits, _ and -, with dots between the parts",
           text);
  }
  return std::string(text);
}

std::string read_tag_name(const Value& value) { return checked_tag_name(value.text()); }

std::vector<Tag> read_tags(const Value& value) {
  std::vector<Tag> tags;
  for (const Value& item : value.each()) {
    if (item.kind == Value::Kind::kMap) {
      for (const Value& member : item.items) {
        if (member.kind == Value::Kind::kNothing) {
          refuse("the tag \"{}\" has no value; give one, or remove it", member.key);
        }
        tags.push_back({checked_tag_name(member.key), read_text(member)});
      }
      continue;
    }
    std::string_view text = item.text();
    const std::string name(take_until(text, '='));
    if (text.empty()) refuse("\"{}\" is not a tag; write NAME=VALUE", item.text());
    tags.push_back({checked_tag_name(name), std::string(text)});
  }
  refuse_repeats(tags, &Tag::name);
  return tags;
}

std::vector<SinkPlan> read_sinks(const Value& value) {
  std::vector<SinkPlan> sinks;
  for (const Value& item : value.each()) sinks.push_back(plan_sink(item.text()));
  if (sinks.empty()) refuse("the list is empty; name a sink, or remove it");
  refuse_repeats(sinks, &SinkPlan::name);
  return sinks;
}

Format read_format(const Value& value) {
  std::vector<std::string_view> names;
  for (const Format format :
       {Format::kAuto, Format::kDtrace2wf, Format::kDtrace, Format::kBpftrace, Format::kBcc}) {
    if (value.text() == names.emplace_back(format_name(format))) return format;
  }
  refuse("\"{}\" is not one of {}", value.text(), fmt::join(names, ", "));
}

std::vector<UsersTool> read_tools(const Value& value) {
  std::vector<UsersTool> tools;
  for (const Value& item : value.each()) {
    std::vector<std::string> paths{read_text(item)};
    std::error_code is_no_directory;
    if (std::filesystem::directory_iterator entries(paths[0], is_no_directory); !is_no_directory) {
      paths.clear();
      for (const std::filesystem::path& path : entries) {
        if (path.extension() == ".yaml" || path.extension() == ".yml") paths.push_back(path);
      }
      std::ranges::sort(paths);
    }
    for (const std::string& path : paths) {
      tools.emplace_back(path, read_settings_file(path, "description"));
    }
  }
  refuse_repeats(tools, [](const UsersTool& each) { return each.tool().name; });
  return tools;
}

bool read_first_report(const Value& value) {
  if (value.text() != "keep" && value.text() != "drop") {
    refuse("\"{}\" is not one of keep, drop", value.text());
  }
  return value.text() == "keep";
}

std::string read_settings_file(const std::string& path, std::string_view what) {
  constexpr Bytes kLargest = 4 * kMiB;
  std::string text;
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && read_all(file.get(), text, kLargest)) return text;
  if (errno == EFBIG) {
    refuse("{}: a {} may have at most {}; check that this is the right file", path, what,
           size_text(kLargest));
  }
  refuse("{}: cannot read the {}: {}", path, what, path_error(path, errno));
}

Clock read_clock(const Value& value) {
  if (value.text() != "now" && value.text() != "input") {
    refuse("\"{}\" is not one of now, input", value.text());
  }
  return value.text() == "now" ? Clock::kNow : Clock::kInput;
}

std::vector<Column> read_columns(const Value& value) {
  std::vector<Column> columns;
  std::vector<std::string> once;
  for (const std::string& word : value.words()) {
    const Column column = read_column(word);
    const auto is_twin = [&](const Column& each) {
      return each.is_value() && each.name == column.name;
    };
    if (column.is_value() && std::ranges::any_of(columns, is_twin)) {
      refuse("two values need two names, as in value:reads,value:writes");
    }
    if (column.role != Column::Role::kKey && column.role != Column::Role::kSkip) {
      once.push_back(word);
    }
    columns.push_back(column);
  }
  refuse_repeats(once, std::identity());
  if (columns.size() > TableCells::kMost && std::ranges::count(once, "time") > 0) {
    refuse("with a time, it can have at most {} columns; end it with _", TableCells::kMost);
  }
  return columns;
}

std::optional<std::vector<HeadingRule>> read_heading_rules(const Value& value) {
  const std::vector<std::string> words = value.words();
  const auto is_rule = [](const std::string& word) {
    return word == "header" || word.find('=') != std::string::npos;
  };
  if (std::ranges::none_of(words, is_rule)) return std::nullopt;
  std::vector<HeadingRule> rules;
  for (const std::string& word : words) {
    if (!is_rule(word) || word.rfind('=') == 0) {
      refuse("\"{}\" has no heading; give each one, as in COMM=tag:process, or give none", word);
    }
    if (word != "header") rules.push_back(read_heading_rule(word));
  }
  refuse_repeats(rules, &HeadingRule::heading);
  return rules;
}

Description read_aggregation_columns(const Value& value) {
  using Role = Column::Role;
  const auto refuse_role = [] {
    refuse(
        "an aggregation is known only once its rows are read, so here a column is key, tag:NAME, "
        "a value that is no sample, or _; move any other to a rule without \"aggregation\"");
  };
  if (read_heading_rules(value)) refuse_role();
  Description columns;
  Description::Labels& labels = columns.labels.emplace();
  for (const Column& column : read_columns(value)) {
    if (column.is_value() && column.role != Role::kSample) {
      columns.values.push_back(column.value_name());
    } else if (column.is_key() || column.role == Role::kSkip) {
      labels.push_back(column.is_key() ? std::optional(column.name) : std::nullopt);
    } else {
      refuse_role();
    }
  }
  return columns;
}

char read_separator(const Value& value) {
  if (value.text() == "\\t") return '\t';
  if (value.text().size() != 1 || value.text() == "\n") {
    refuse("it must be a single ASCII character, or \\t; put punctuation in quotes");
  }
  return value.text()[0];
}

Pattern read_pattern(const Value& value) {
  if (value.text().find('\b') != std::string::npos) {
    refuse("in double quotes, \\b is a backspace; put the expression in single quotes");
  }
  return Pattern(read_text(value));
}

std::vector<Section> read_sections(const Value& value) {
  std::vector<Section> sections;
  if (value.kind == Value::Kind::kMap) {
    for (const Value& member : value.items) {
      sections.push_back({checked_segment(member.key), read_pattern(member)});
    }
  } else {
    for (const std::string& word : value.words()) sections.push_back({checked_segment(word)});
  }
  refuse_repeats(sections, &Section::name);
  return sections;
}

std::vector<Statistic> read_statistics(const Value& value) {
  std::vector<Statistic> statistics;
  for (const std::string& word : value.words()) statistics.push_back(Statistic::parse(word));
  refuse_repeats(statistics, &Statistic::name);
  return statistics;
}

std::vector<Rewrite> read_rewrites(const Value& value) {
  std::vector<Rewrite> rewrites;
  for (const Value& item : value.each()) rewrites.push_back(read_rewrite(item));
  return rewrites;
}

std::vector<double> read_bounds(const Value& value) {
  constexpr std::size_t kMostBounds = 1000;
  std::vector<double> bounds;
  for (const std::string& word : value.words()) {
    const auto bound = parse_real(word);
    if (!bound) refuse("\"{}\" is not a finite number; the last bucket needs no bound", word);
    if (!bounds.empty() && *bound <= bounds.back()) {
      refuse("{} is not above the bound before it; list them in rising order", word);
    }
    bounds.push_back(*bound);
  }
  if (bounds.empty() || bounds.size() > kMostBounds) {
    refuse("it must have 1 to {} bounds, as in [0.001, 0.01, 0.1]", kMostBounds);
  }
  return bounds;
}

std::vector<RatioRule> read_ratios(const Value& value) {
  std::vector<RatioRule> ratios;
  for (const Value& item : value.each()) ratios.push_back(read_ratio(item));
  refuse_repeats(ratios, &RatioRule::name);
  return ratios;
}

}  // namespace fifomux
