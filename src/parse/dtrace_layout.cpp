#include "parse/dtrace_layout.hpp"

#include "parse/text.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kStringWidth = 50;
constexpr std::size_t kValueWidth = 16;

/// An integer, right-aligned after one space.
struct IntegerField {
  std::string_view digits;
  std::size_t width;
  bool overflows;  // it left no padding, so its conversion may be narrower than it is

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
std::optional<std::size_t> string_field_size(std::string_view text, bool has_value) {
  constexpr std::size_t kSize = 2 + kStringWidth;
  if (text.size() < kSize || !text.starts_with("  ") || is_blank(text[2])) return std::nullopt;
  if (text[kSize - 1] == ' ' && (text.size() == kSize || text[kSize] == ' ')) return kSize;
  // A long string runs up to the padding of the next field, or else up to the value.
  if (const std::size_t gap = text.find("  ", kSize); gap != kNowhere) return gap;
  const std::size_t size = has_value ? text.rfind(' ') : text.size();
  if (size < kSize) return std::nullopt;
  return size;
}

/// A string can look like an integer, so a wrong turn has to be taken back.
class Splitter {
 public:
  Splitter(std::vector<std::string_view>& fields, bool has_value)
      : fields_(fields), has_value_(has_value) {
    fields_.clear();
  }

  Layout split(std::string_view text, bool after_wide) {
    if (text.empty()) return has_value_ || fields_.empty() ? Layout::kOther : Layout::kPlain;
    if (--steps_ < 0) return Layout::kOther;
    const std::size_t count = fields_.size();
    if (const auto field = integer_field(text); field && (field->is_wide() || field->is_narrow())) {
      fields_.push_back(field->digits);
      const std::string_view rest = text.substr(field->width + 1);
      if (has_value_ && rest.empty() && field->is_wide()) {
        return after_wide ? Layout::kPlainAmbiguous : Layout::kPlain;
      }
      // The first field is a key in any case.
      const Layout layout = split(rest, field->is_wide() && count > 0);
      if (layout != Layout::kOther) return layout;
      fields_.resize(count);
    }
    const auto size = string_field_size(text, has_value_);
    if (!size) return Layout::kOther;
    std::string_view keys = trim(text.substr(0, *size));
    while (!keys.empty()) {
      fields_.push_back(take_field(keys));
      // Columns of a format that merely add up to the default width.
      if (fields_.size() > count + 1 && is_number(fields_.back())) steps_ = 0;
    }
    const Layout layout = split(text.substr(*size), false);
    if (layout == Layout::kOther) fields_.resize(count);
    return layout;
  }

 private:
  std::vector<std::string_view>& fields_;
  bool has_value_;
  int steps_ = 64;
};

/// Removes a number that is right-aligned so as to end `width` bytes on, or that is wider.
bool take_aligned(std::string_view& text, std::size_t width) {
  const std::size_t padding = take_while(text, [](char c) { return c == ' '; }).size();
  const std::size_t digits = take_while(text, is_digit).size();
  return digits > 0 && (padding + digits == width || (padding == 0 && digits > width)) &&
         take(text, " ");
}

}  // namespace

Layout split_plain_row(std::string_view line, std::vector<std::string_view>& fields) {
  if (line.size() <= kValueWidth || line[0] != ' ' || !is_digit(line.back())) return Layout::kOther;
  return Splitter(fields, true).split(line, false);
}

bool split_plain_keys(std::string_view line, std::vector<std::string_view>& fields) {
  return Splitter(fields, false).split(line, false) != Layout::kOther;
}

bool is_plain_string_key(std::string_view line) {
  return line.size() == 2 + kStringWidth && line.starts_with("  ") && is_letter(line[2]) &&
         line.back() == ' ' && !contains(trim(line), " ");
}

bool is_plain_value(std::string_view line) {
  const auto field = integer_field(line);
  return field && field->is_wide() && field->width + 1 == line.size();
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

bool is_flow_line(std::string_view line) {
  if (!take_aligned(line, 3)) return false;
  const std::string_view arrow = take_word(line);
  const std::string_view name = take_word(line);
  if (name.empty() || is_integer(name)) return false;
  return arrow == "->" || arrow == "<-" || arrow == "=>" || arrow == "<=" || arrow == "|";
}

bool is_traced_string(std::string_view text) {
  constexpr std::size_t kSize = 2 + 33;
  if (text.size() < kSize || !text.starts_with("  ") || is_blank(text[2])) return false;
  if (text[kSize - 1] != ' ') return false;
  const std::string_view rest = text.substr(kSize);
  const auto field = integer_field(rest);
  return rest.empty() || (field && (field->is_wide() || field->is_narrow()));
}

}  // namespace fifomux
