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

constexpr std::string_view kVersion = "1";
// In the order of their enums.
constexpr std::array<std::string_view, 3> kCauses{"itself", "stop", "renewal"};
constexpr std::array<std::string_view, 5> kKinds{"sum", "mean", "min", "max", "level"};

/// Percent-encodes `text` as one word, so that a release that knows no marks finds no number in it.
std::string encoded(std::string_view text) {
  std::string word;
  for (const char c : text.substr(0, kLongest / 4)) {
    const bool is_plain = c > ' ' && c <= '~' && c != '%';
    word += is_plain ? std::string(1, c) : fmt::format("%{:02x}", static_cast<unsigned char>(c));
  }
  return word;
}

std::string words_of(const Time& time) {
  return fmt::format("time ms={} run={} tick={}", time.at.time_since_epoch().count(), time.run,
                     time.tick);
}
std::string words_of(const Start& start) { return fmt::format("start pid={}", start.pid); }
std::string words_of(const End& end) {
  return fmt::format("end status={} signal={} cause={} torn={:d}", end.status, end.signal,
                     kCauses[static_cast<std::size_t>(end.cause)], end.is_torn);
}
std::string words_of(const Lost& lost) {
  return fmt::format("lost ticks={} lines={}", lost.ticks, lost.lines);
}
std::string words_of(const Aggregation& aggregation) {
  return fmt::format("aggregation name={} kind={} running={:d} named={:d}",
                     encoded(aggregation.name), kKinds[static_cast<std::size_t>(aggregation.kind)],
                     aggregation.is_running, aggregation.names_itself);
}
std::string words_of(const Tick& /*tick*/) { return "tick"; }
std::string words_of(const Baseline& /*baseline*/) { return "baseline"; }
std::string words_of(const Message& message) { return "message text=" + encoded(message.text); }
std::string words_of(const Unknown& /*unknown*/) { return "unknown"; }

/// The NAME=VALUE words of one mark.
class Attributes {
 public:
  explicit Attributes(std::string_view words) : words_(words) {}

  std::string_view word(std::string_view name) {
    for (std::string_view rest = words_; !rest.empty();) {
      std::string_view each = take_until(rest, ' ');
      if (take_until(each, '=') == name) return each;
    }
    is_valid_ = false;
    return {};
  }
  std::int64_t number(std::string_view name) {
    constexpr std::int64_t kGreatest = std::int64_t{1} << 42;  // in milliseconds, the year 2109
    const std::int64_t value = parse_int64(word(name)).value_or(-1);
    is_valid_ &= value >= 0 && value <= kGreatest;
    return value;
  }
  template <typename Enum>
  Enum choice(std::string_view name, std::span<const std::string_view> words) {
    const auto found = std::ranges::find(words, word(name));
    is_valid_ &= found != words.end();
    return found != words.end() ? static_cast<Enum>(found - words.begin()) : Enum();
  }
  /// Whether all that was asked for was there.
  [[nodiscard]] bool is_valid() const { return is_valid_; }

 private:
  std::string_view words_;
  bool is_valid_ = true;
};

Mark make_mark(std::string_view type, Attributes& attributes) {
  if (type == "time") {
    return Time{WallTime(Duration(attributes.number("ms"))), attributes.number("run"),
                attributes.number("tick")};
  }
  if (type == "start") return Start{attributes.number("pid")};
  if (type == "end") {
    return End{attributes.number("status"), attributes.number("signal"),
               attributes.choice<End::Cause>("cause", kCauses), attributes.number("torn") != 0};
  }
  if (type == "lost") return Lost{attributes.number("ticks"), attributes.number("lines")};
  if (type == "aggregation") {
    return Aggregation{percent_decoded(attributes.word("name")),
                       attributes.choice<Aggregation::Kind>("kind", kKinds),
                       attributes.number("running") != 0, attributes.number("named") != 0};
  }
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

std::string line_of(const Mark& mark) {
  return fmt::format("{}{} {}\n", kOpening, kVersion,
                     std::visit([](const auto& each) { return words_of(each); }, mark));
}

std::optional<Mark> read(std::string_view line) {
  if (line.size() > kLongest) return std::nullopt;
  line.remove_prefix(kOpening.size());
  // A terminal on the way, as under ssh -t, adds this.
  if (line.ends_with('\r')) line.remove_suffix(1);
  // A second NUL means that the writer was killed amid this mark, and another mark follows it.
  if (take_until(line, ' ') != kVersion || line.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view type = take_until(line, ' ');
  Attributes attributes(line);
  Mark mark = make_mark(type, attributes);
  return attributes.is_valid() ? std::optional(std::move(mark)) : std::nullopt;
}

}  // namespace fifomux::mark
