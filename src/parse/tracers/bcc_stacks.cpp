#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metric/stack.hpp"
#include "parse/tracers/stack_key.hpp"
#include "parse/tracers/tracer.hpp"

// The stacks of the bcc tools: indented frames, perhaps the name of a process, and then the value,
// indented further.

namespace fifomux {
namespace bcc_stacks {
namespace {

std::size_t indent_of(std::string_view line) { return line.size() - trim_left(line).size(); }

/// "-  web (81)", "web [81]" or "target:  web".
std::optional<std::string_view> read_process(std::string_view text) {
  std::string_view rest = text;
  const std::string_view first = take_word(rest);
  const bool has_prefix =
      (first == "-" || first.ends_with(':')) && (rest.starts_with("  ") || first == "waker:");
  if (has_prefix) text = trim(rest);
  std::string_view name = text;
  const std::string_view last = take_last_word(name);
  const bool has_pid = last.size() > 2 && contains("([", last.substr(0, 1)) &&
                       is_digits(last.substr(1, last.size() - 2)) && !name.empty();
  if (has_pid) return trim(name);
  if (has_prefix && first != "-" && std::ranges::count(text, ' ') > 1) {
    text = text.substr(0, text.find("  "));
  }
  return has_prefix && text != "-" ? std::optional(text) : std::nullopt;
}

/// It stands between the kernel's frames and the user's.
bool is_divider(std::string_view text) { return text.find_first_not_of("- ") == kNowhere; }

/// Without the address before it, the module after it, and Python's quoting.
std::string_view read_frame(std::string_view text) {
  if (std::string_view rest = text; is_hex(take_word(rest)) && !rest.empty()) text = trim(rest);
  if (text.ends_with(']')) text = text.substr(0, text.rfind(" ["));
  const std::string_view name = without_python_quotes(text);
  return name.empty() ? text : name;
}

bool is_like_frame(std::string_view line) {
  const std::string_view text = trim_left(line);
  if (text.empty() || is_blank(text.back()) || contains(text, "`")) return false;
  const std::string_view frame = read_frame(text);
  return read_process(text) || is_divider(text) || frame.starts_with("[Missed ") ||
         (std::ranges::any_of(frame, is_lower) && !frame.ends_with(':') && !frame.ends_with(',') &&
          (!contains(frame, " ") || contains(frame, "::")));
}

bool claims_pair(std::string_view above, std::string_view line) {
  const std::size_t indent = indent_of(above);
  // libbpf's tools indent by a tab, and the value no further.
  if (above.starts_with('\t') && line.starts_with('\t') && read_process(trim(above))) {
    return is_like_frame(line);
  }
  if ((indent != 2 && indent != 4) || !is_like_frame(above)) return false;
  return indent_of(line) == indent
             ? is_like_frame(line) && !is_number(trim(line.substr(line.rfind(' ') + 1)))
             : indent_of(line) == 2 * indent && (is_digits(trim(line)) || read_process(trim(line)));
}

class Stack final : public OpenEntry {
 public:
  static constexpr std::string_view kKind = "bcc stack";

  Stack(const Line& first, ReadContext& context)
      : context_(context),
        first_{std::string(first.text), first.number},
        indent_(indent_of(first.text)) {}

  Step read(const Line& line) override {
    const std::string_view text = trim(line.text);
    size_ += line.text.size();
    if (text.empty() || indent_of(line.text) < indent_ || size_ > context_.settings.max_line) {
      finish();
      return Step::not_mine();
    }
    if (const auto value = indent_of(line.text) > indent_ || line.text[0] == '\t'
                               ? Number::parse(text)
                               : std::nullopt) {
      write(*value, line);
      return Step::last();
    }
    const auto process = read_process(text);
    if (process) {
      key_.add_keys(KeyBuilder::of_one_part(*process).key());
      key_.add_to_fingerprint(text);
    } else if (!is_divider(text)) {
      frames_.emplace_back(read_frame(text));
    }
    context_.report.explain(line, process ? "process of a stack" : "frame");
    return Step::more();
  }

  void finish() override { context_.out.skip(first_.line(), Skip::kStray); }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override { archive(first_, indent_, size_, key_, frames_); }

 private:
  void write(const Number& value, const Line& line) {
    const Frames frames(frames_.rbegin(), frames_.rend());
    for (std::size_t at = without_tracer(frames).size(); at-- > 0;) key_.add_frame(frames[at]);
    key_.end_stack_even_if_empty();
    // Two addresses in one function print alike, so a stack can come twice in a tick.
    context_.out.add_row({.shape = Shape::kStack, .owns_blank = true, .delimits_ticks = true},
                         key_.finish().key(), {&value, 1}, line);
  }

  ReadContext& context_;
  KeptLine first_;
  std::size_t indent_;
  std::size_t size_ = 0;
  StackKey key_;
  std::vector<std::string> frames_;  // which come after the processes in the key
};

std::unique_ptr<OpenEntry> read(const Line& line, const std::optional<Line>& above,
                                ReadContext& context) {
  auto stack = std::make_unique<Stack>(above.value_or(line), context);
  const bool is_over = (above && stack->read(*above).is_over) || stack->read(line).is_over;
  return is_over ? nullptr : std::move(stack);
}

std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context) {
  return kind == Stack::kKind ? std::make_unique<Stack>(Line{}, context) : nullptr;
}

}  // namespace
}  // namespace bcc_stacks

Tracer bcc_stack_tracer() {
  return {.format = Format::kBcc,
          .read = bcc_stacks::read,
          .claims_pair = bcc_stacks::claims_pair,
          .make_entry = bcc_stacks::make_entry};
}

}  // namespace fifomux
