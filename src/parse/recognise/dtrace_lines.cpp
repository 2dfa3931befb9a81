#include "parse/recognise/dtrace_lines.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace fifomux::dtrace {
namespace {

using Format = FixedWidths::Format;

constexpr std::size_t kValueWidth = 16;

/// An integer, right-aligned after one space.
struct IntegerField {
  std::string_view digits;
  std::size_t width;
  bool overflows;  // it left no padding, so its conversion may be narrower than it is

  [[nodiscard]] bool has_usual_width() const {
    return width == 3 || width == 5 || width == 8 || width == kValueWidth;
  }
  [[nodiscard]] bool is_wide() const { return width == kValueWidth || (overflows && width > 16); }
  [[nodiscard]] bool is_narrow() const {
    constexpr std::size_t kWidest32Bits = 11;
    return width == 3 || width == 5 || width == 8 ||
           (overflows && width > 8 && width <= kWidest32Bits);
  }
};

std::optional<IntegerField> integer_field(std::string_view text) {
  const std::size_t padding = take_while(text, [](char c) { return c == ' '; }).size();
  const std::string_view digits = take_word(text);
  if (padding == 0 || !is_integer(digits)) return std::nullopt;
  return IntegerField{digits, padding + digits.size() - 1, padding == 1};
}

/// How many bytes a string field at the start of `text` takes.
std::optional<std::size_t> string_field_size(std::string_view text, bool has_value,
                                             Strings strings) {
  constexpr std::size_t kSize = FixedWidths::kStringSize;
  if (text.size() < kSize || !text.starts_with("  ") ||
      (strings == Strings::kInDoubt && is_blank(text[2]))) {
    return std::nullopt;
  }
  if (text[kSize - 1] == ' ' && (text.size() == kSize || text[kSize] == ' ')) return kSize;
  // A long string runs up to the padding of the next field, or else up to the value.
  if (const std::size_t gap = text.find("  ", kSize); gap != kNowhere) return gap;
  const std::size_t size = has_value ? text.rfind(' ') : text.size();
  if (size < kSize) return std::nullopt;
  return size;
}

/// Splits a line into default widths. A string can look like an integer, so it has to backtrack.
class Splitter {
 public:
  Splitter(bool has_value, Strings strings) : has_value_(has_value), strings_(strings) {}

  std::optional<DefaultWidths> split(std::string_view line) {
    if (!split_rest(line, false)) return std::nullopt;
    const bool is_regular = spans_.size() == result_.fields.size() &&
                            std::ranges::count(spans_, 0, &FixedWidths::Span::size) == 0;
    if (!is_regular) return std::move(result_);
    std::size_t usual_size = 0;
    for (const FixedWidths::Span span : spans_) usual_size += span.size;
    result_.has_long_string = line.size() > usual_size;
    result_.spans = {std::move(spans_)};
    return std::move(result_);
  }

 private:
  bool split_rest(std::string_view text, bool after_wide) {
    if (text.empty()) return !has_value_ && !result_.fields.empty();
    if (--steps_left_ < 0) return false;
    const std::size_t fields = result_.fields.size();
    const std::size_t spans = spans_.size();
    const auto take_back = [&] {
      result_.fields.resize(fields);
      spans_.resize(spans);
      return false;
    };
    return take_integer(text, after_wide) || take_back() || take_string(text) || take_back();
  }

  bool take_integer(std::string_view text, bool after_wide) {
    const auto field = integer_field(text);
    if (!field || (!field->is_wide() && !field->is_narrow())) return false;
    const bool is_first = result_.fields.empty();
    result_.fields.push_back(field->digits);
    add_span(Format::kInteger, field->width + 1, field->has_usual_width());
    const std::string_view rest = text.substr(field->width + 1);
    if (has_value_ && rest.empty() && field->is_wide()) {
      result_.is_ambiguous = after_wide;
      return true;
    }
    // The first field is a key in any case.
    return split_rest(rest, field->is_wide() && !is_first);
  }

  bool take_string(std::string_view text) {
    const auto size = string_field_size(text, has_value_, strings_);
    if (!size) return false;
    add_span(Format::kString, FixedWidths::kStringSize, true);
    std::string_view keys = trim(text.substr(0, *size));
    if (strings_ == Strings::kCertain) result_.fields.push_back(std::exchange(keys, {}));
    for (bool is_first = true; !keys.empty(); is_first = false) {
      result_.fields.push_back(take_field(keys));
      // A number here shows a formatted row that only happens to have the default width, so give
      // up.
      if (!is_first && is_number(result_.fields.back())) steps_left_ = 0;
    }
    return split_rest(text.substr(*size), false);
  }

  /// An integer that has outgrown its width gets the size 0.
  void add_span(Format format, std::size_t size, bool is_usual) {
    spans_.push_back({format, static_cast<std::uint8_t>(is_usual ? size : 0)});
  }

  bool has_value_;
  Strings strings_;
  int steps_left_ = 64;
  DefaultWidths result_;
  PerField<FixedWidths::Span> spans_;
};

/// Removes a number that is right-aligned so as to end `width` bytes on, or that is wider.
bool take_aligned(std::string_view& text, std::size_t width) {
  const std::size_t padding = take_while(text, [](char c) { return c == ' '; }).size();
  const std::size_t digits = take_while(text, is_digit).size();
  return digits > 0 && (padding + digits == width || (padding == 0 && digits > width)) &&
         take(text, " ");
}

}  // namespace

std::optional<DefaultWidths> split_row(std::string_view line, Strings strings) {
  if (line.size() <= kValueWidth || line[0] != ' ' || !is_digit(line.back())) return std::nullopt;
  return Splitter(true, strings).split(line);
}

std::optional<DefaultWidths> split_keys(std::string_view line, Strings strings) {
  return Splitter(false, strings).split(line);
}

bool is_lone_string(std::string_view line) {
  return line.size() == FixedWidths::kStringSize && line.starts_with("  ") && is_letter(line[2]) &&
         line.back() == ' ' && !contains(trim(line), " ");
}

bool is_lone_value(std::string_view line) {
  const auto field = integer_field(line);
  return field && field->is_wide() && field->width + 1 == line.size();
}

bool is_cpu_part(std::string_view line) {
  return line.starts_with("    [CPU ") && is_digit(line.back());
}

bool is_cpu_title(std::string_view line) {
  return take(line, "    [CPU ") && line.ends_with(']') &&
         is_digits(line.substr(0, line.size() - 1));
}

std::optional<std::string_view> after_probe_name(std::string_view line) {
  constexpr std::size_t kNameWidth = 32;
  // Oracle's test mode prints no CPU and no ID.
  std::string_view rest = line;
  const bool numbered = take_aligned(rest, 3) && take_aligned(rest, 6);
  if (!numbered) rest = line;
  const std::size_t size = rest.size();
  const std::string_view name = take_word(rest);
  const std::size_t width = size - rest.size();
  const bool aligned =
      width == kNameWidth || (numbered && width == name.size() && width > kNameWidth);
  if (!aligned || name.find(':') == kNowhere || name.ends_with(':')) return std::nullopt;
  if (!numbered && !name.starts_with(':')) return std::nullopt;
  take(rest, " ");
  return rest;
}

ProbeName read_probe_name(std::string_view line) {
  std::string_view word = take_word(line);
  while (is_digits(word)) word = take_word(line);
  const std::size_t colon = word.rfind(':');
  return {word.substr(0, colon), word.substr(colon + 1)};
}

bool is_probe_header(std::string_view line) {
  line = trim(line);
  return line == "FUNCTION:NAME" || line == "CPU FUNCTION" ||
         (line.starts_with("CPU     ID ") && line.ends_with(" FUNCTION:NAME"));
}

bool is_flow_line(std::string_view line) {
  if (!take_aligned(line, 3)) return false;
  const std::string_view arrow = take_word(line);
  const std::string_view name = take_word(line);
  if (name.empty() || is_integer(name)) return false;
  return arrow == "->" || arrow == "<-" || arrow == "=>" || arrow == "<=" || arrow == "|";
}

bool is_traced(std::string_view text) {
  constexpr std::size_t kStringSize = 2 + 33;
  for (bool follows_string = false; !text.empty();) {
    const auto field = integer_field(text);
    // Oracle's widths for 32 and 64 bits are 10 and 20.
    if (field && (field->has_usual_width() || field->width == 10 || field->width == 20 ||
                  (follows_string && (field->is_wide() || field->is_narrow())))) {
      if (follows_string) return true;
      text.remove_prefix(field->width + 1);
    } else if (text.size() >= kStringSize && text.starts_with("  ") && !is_blank(text[2]) &&
               text[kStringSize - 1] == ' ') {
      text.remove_prefix(kStringSize);
      follows_string = true;
    } else {
      return false;
    }
  }
  return true;
}

std::optional<Header> read_header(std::string_view line) {
  line = trim_right(line);
  if (!line.ends_with(" count")) return std::nullopt;
  if (line == "           value  ------------- Distribution ------------- count") {
    return Header::kHistogram;
  }
  if (contains(line, "min .") && contains(line, ". max")) return Header::kAggpack;
  const std::size_t rule = line.find("------------- Distribution -------------");
  if (rule == kNowhere) return std::nullopt;
  return trim(line.substr(0, rule)).ends_with("key") ? Header::kAgghist : Header::kHistogram;
}

std::optional<BarRow> read_bar_row(std::string_view line) {
  const auto count = parse_count(take_last_word(line));
  if (!count) return std::nullopt;
  const std::size_t bar = line.rfind('|');
  if (bar == kNowhere) return std::nullopt;
  line = line.substr(0, bar);
  while (line.ends_with('@')) line.remove_suffix(1);
  return BarRow{trim(line), *count};
}

std::optional<LabelledCount> read_bucket(std::string_view line) {
  using Relation = LabelledCount::Relation;
  const auto row = read_bar_row(line);
  if (!row) return std::nullopt;
  std::string_view text = row->label;
  Relation relation = Relation::kAt;
  if (!text.empty() && !is_digit(text[0])) {
    relation = take(text, "<= ")        ? Relation::kAtMost
               : take(text, "< ")       ? Relation::kBelow
               : take(text, ">= ")      ? Relation::kAtLeast
               : take(text, "abs() < ") ? Relation::kAround
                                        : Relation::kAt;
  }
  const auto label = parse_int64(text);
  if (!label) return std::nullopt;
  return LabelledCount{.count = row->count, .label = *label, .relation = relation};
}

const Layout& bucket_layout() {
  using Role = Layout::Role;
  static const Layout layout{.cut = FixedWidths{{{Format::kInteger, 16},
                                                 {Format::kBar, FixedWidths::kBarSize},
                                                 {Format::kLeftUnsigned, 10}}},
                             .roles = {Role::kValue, Role::kSkip, Role::kValue},
                             .shape = Shape::kHistogram};
  return layout;
}

bool is_frame(std::string_view line) {
  constexpr std::size_t kDefaultIndent = 14;
  const std::string_view frame = trim_left(line);
  const std::size_t indent = line.size() - frame.size();
  if (indent == 0 || frame.empty() || is_blank(frame.back())) return false;
  std::string_view others = frame;
  if (is_number(take_last_word(others)) || contains(frame, "  ")) return false;
  if (contains(frame, "`")) return true;
  if (!others.empty()) return false;
  if (frame.starts_with("0x")) return is_hex(frame.substr(2));
  return indent == kDefaultIndent && std::ranges::any_of(frame, is_lower);
}

bool is_bare_frame(std::string_view line) {
  return std::ranges::none_of(line, is_blank) &&
         (contains(line, "`") || (take(line, "0x") && is_hex(line)));
}

bool is_dump_heading(std::string_view line) {
  return line.ends_with("e  f  0123456789abcdef") && trim_left(line).starts_with("0  1  2");
}

bool read_dump_line(std::string_view line, std::string& bytes) {
  const std::string_view offset = take_word(line);
  if (!offset.ends_with(':') || !is_hex(offset.substr(0, offset.size() - 1))) return false;
  const std::size_t before = bytes.size();
  // Two spaces set off the text at the right, which may look like hex itself.
  while (line.size() >= 3 && line[0] == ' ' && is_hex(line.substr(1, 2))) {
    unsigned byte = 0;
    std::from_chars(line.data() + 1, line.data() + 3, byte, 16);
    bytes += static_cast<char>(byte);
    line.remove_prefix(3);
  }
  return bytes.size() > before;
}

bool opens_json_document(std::string_view text) {
  if (!take(text, "{")) return false;
  take(text, " ");
  return text.starts_with("\"dtrace\":") || text.starts_with("\"__version\":");
}

bool opens_pretty_json_document(std::string_view line) { return trim(line) == "\"dtrace\": {"; }

}  // namespace fifomux::dtrace
