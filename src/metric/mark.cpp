#include "metric/mark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "metric/name.hpp"

namespace fifomux::mark {
namespace {

// In the order of their enums.
constexpr std::array<std::string_view, 3> kCauses{"itself", "stop", "renewal"};
constexpr std::array<std::string_view, 5> kKinds{"sum", "mean", "min", "max", "level"};
constexpr std::array<std::string_view, 4> kPrinters{"runner", "script", "copy", "last"};
constexpr std::array<std::string_view, 3> kForms{"plain", "count,total", "sums"};
constexpr std::string_view kTotal = "total";  // in a list of kinds, a running sum

/// Percent-encodes `text` as one word, so that a release that knows no marks finds no number in it.
std::string encoded(std::string_view text) {
  std::string word;
  for (const char c : text.substr(0, kLongest / 4)) {
    const bool is_plain = c > ' ' && c <= '~' && c != '%';
    word += is_plain ? std::string(1, c) : fmt::format("%{:02x}", static_cast<unsigned char>(c));
  }
  return word;
}

std::string spelt(const Time& time) {
  return fmt::format("time ms={} run={} tick={}", time.at.time_since_epoch().count(), time.run,
                     time.tick);
}
std::string spelt(const Start& start) {
  const std::string& tool = start.without_first_report;
  return fmt::format("start pid={}{}{}", start.pid, tool.empty() ? "" : " nofirst=", tool);
}
std::string spelt(const End& end) {
  return fmt::format("end status={} signal={} cause={} torn={:d}", end.status, end.signal,
                     kCauses[static_cast<std::size_t>(end.cause)], end.is_torn);
}
std::string spelt(const Lost& lost) {
  return fmt::format("lost ticks={} lines={}", lost.ticks, lost.lines);
}
std::string spelt(const Aggregation& each) {
  std::string words =
      fmt::format("aggregation name={} kind={} running={:d} named={:d}", encoded(each.name),
                  kKinds[static_cast<std::size_t>(each.meaning.kind)], each.meaning.is_running,
                  each.names_itself);
  if (!each.unit.empty()) words += fmt::format(" unit={}", each.unit);
  if (!each.keys) return words;
  std::string keys;
  for (const std::string& key : *each.keys) keys += key + ',';
  return fmt::format("{} keys={} by={} form={} alone={:d} trimmed={:d} divisor={} limit={}", words,
                     encoded(keys), kPrinters[static_cast<std::size_t>(each.printer)],
                     kForms[static_cast<std::size_t>(each.form)], each.is_alone, each.is_trimmed,
                     each.divisor, each.most_keys);
}
std::string spelt(const Text& text) {
  std::string values;
  for (const auto [kind, is_running] : text.values) {
    const bool is_total = kind == Meaning::Kind::kSum && is_running;
    values += fmt::format("{},", is_total ? kTotal : kKinds[static_cast<std::size_t>(kind)]);
  }
  return values.empty() ? "text" : fmt::format("text values={} keys={}", values, text.keys);
}
std::string spelt(const Data& /*data*/) { return "data"; }
std::string spelt(const Tick& /*tick*/) { return "tick"; }
std::string spelt(const Baseline& /*baseline*/) { return "baseline"; }
std::string spelt(const Message& message) { return "message text=" + encoded(message.text); }
std::string spelt(const Unknown& /*unknown*/) { return "unknown"; }

/// The NAME=VALUE words of one mark.
class Attributes {
 public:
  explicit Attributes(std::string_view words) : words_(words) {}

  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const {
    for (std::string_view rest = words_; !rest.empty();) {
      std::string_view each = take_until(rest, ' ');
      if (take_until(each, '=') == name) return each;
    }
    return std::nullopt;
  }
  std::string_view word(std::string_view name) {
    const auto found = find(name);
    is_valid_ &= found.has_value();
    return found.value_or("");
  }
  std::int64_t number(std::string_view name) {
    constexpr std::int64_t kGreatest = std::int64_t{1} << 42;  // in milliseconds, the year 2109
    const std::int64_t value = parse_int64(word(name)).value_or(-1);
    is_valid_ &= value >= 0 && value <= kGreatest;
    return value;
  }
  template <typename Enum>
  Enum choice(std::string_view given, std::span<const std::string_view> words) {
    const auto found = std::ranges::find(words, given);
    is_valid_ &= found != words.end();
    return found != words.end() ? static_cast<Enum>(found - words.begin()) : Enum();
  }
  /// Whether all that was asked for was there.
  [[nodiscard]] bool is_valid() const { return is_valid_; }

 private:
  std::string_view words_;
  bool is_valid_ = true;
};

Aggregation make_aggregation(Attributes& words) {
  Aggregation each{
      percent_decoded(words.word("name")),
      {words.choice<Meaning::Kind>(words.word("kind"), kKinds), words.number("running") != 0},
      words.number("named") != 0};
  each.unit = words.find("unit").value_or("");
  auto keys = words.find("keys");
  if (!keys) return each;
  each.keys.emplace();
  constexpr std::size_t kMostKeys = 32;
  while (!keys->empty() && each.keys->size() < kMostKeys) {
    const std::string_view key = take_until(*keys, ',');
    const bool is_name =
        !key.empty() && !is_digit(key[0]) && std::ranges::all_of(key, is_identifier_char);
    each.keys->emplace_back(is_name ? key : "");
  }
  each.printer = words.choice<Aggregation::Printer>(words.word("by"), kPrinters);
  each.form = words.choice<Aggregation::Form>(words.word("form"), kForms);
  each.is_alone = words.number("alone") != 0;
  each.is_trimmed = words.number("trimmed") != 0;
  each.divisor = std::max<std::int64_t>(words.number("divisor"), 1);
  each.most_keys = words.number("limit");
  return each;
}

Text make_text(Attributes& words) {
  Text text;
  for (std::string_view values = words.find("values").value_or(""); !values.empty();) {
    const std::string_view value = take_until(values, ',');
    text.values.push_back(value == kTotal ? Meaning{.is_running = true}
                                          : Meaning{words.choice<Meaning::Kind>(value, kKinds)});
  }
  if (!text.values.empty()) text.keys = words.number("keys");
  return text;
}

/// A daemon that knows only version 1 discards the rows under a mark of another. So a mark is of
/// version 2 if such a daemon would get those rows wrong.
int version_of(const Mark& mark) {
  const auto* each = std::get_if<Aggregation>(&mark);
  const bool needs_more = each != nullptr && (each->form != Aggregation::Form::kPlain ||
                                              each->is_trimmed || each->divisor != 1);
  return needs_more || std::holds_alternative<Text>(mark) ? 2 : 1;
}

Mark make_mark(std::string_view type, Attributes& attributes) {
  if (type == "time") {
    return Time{WallTime(Duration(attributes.number("ms"))), attributes.number("run"),
                attributes.number("tick")};
  }
  if (type == "start") {
    return Start{attributes.number("pid"), std::string(attributes.find("nofirst").value_or(""))};
  }
  if (type == "end") {
    return End{attributes.number("status"), attributes.number("signal"),
               attributes.choice<End::Cause>(attributes.word("cause"), kCauses),
               attributes.number("torn") != 0};
  }
  if (type == "lost") return Lost{attributes.number("ticks"), attributes.number("lines")};
  if (type == "aggregation") return make_aggregation(attributes);
  if (type == "text") return make_text(attributes);
  if (type == "data") return Data{};
  if (type == "tick") return Tick{};
  if (type == "baseline") return Baseline{};
  if (type == "message") return Message{percent_decoded(attributes.word("text"))};
  return Unknown{};
}

}  // namespace

std::string End::text() const {
  return signal != 0 ? fmt::format("was killed by signal {}", signal)
                     : fmt::format("exited with status {}", status);
}

std::string words_of(const Mark& mark) {
  return std::visit([](const auto& each) { return spelt(each); }, mark);
}

std::optional<Mark> read_words(std::string_view words) {
  const std::string_view type = take_until(words, ' ');
  Attributes attributes(words);
  Mark mark = make_mark(type, attributes);
  return attributes.is_valid() ? std::optional(std::move(mark)) : std::nullopt;
}

std::string line_of(const Mark& mark) {
  return fmt::format("{}{} {}\n", kOpening, version_of(mark), words_of(mark));
}

std::optional<Mark> read(std::string_view line) {
  if (line.size() > kLongest) return std::nullopt;
  line.remove_prefix(kOpening.size());
  // A terminal on the way, as under ssh -t, adds this.
  if (line.ends_with('\r')) line.remove_suffix(1);
  // A second NUL means that the writer was killed amid this mark, and another mark follows it.
  const std::string_view version = take_until(line, ' ');
  if ((version != "1" && version != "2") || line.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  return read_words(line);
}

}  // namespace fifomux::mark
