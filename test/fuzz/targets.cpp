#include "fuzz/targets.hpp"

#include <algorithm>
#include <set>

#include "metric/name.hpp"
#include "unit/support/driver.hpp"
#include "unit/support/layouts.hpp"

namespace fifomux::test {
namespace {

/// An input's first byte picks one; in the corpus, A is the first.
std::vector<ResolvedInput> make_presets() {
  std::vector<ResolvedInput> presets;
  for (const char* yaml : {
           "stat: [sum, count, buckets, p50]",
           "{format: dtrace2wf, chunks: 3}",
           "{cumulative: true, chunks: 2, stat: [sum, max, p90, distribution], max_series: 4, "
           "limits: {keys: 6}}",
           "{columns: [_, key, value:a, value:b], top: 2, stat: [mean, count], ratios: [{name: r, "
           "of: a, per: b}]}",
           "{columns: [name, key, value], separator: ',', end: '!', ratios: [{name: r, of: a, per: "
           "b}]}",
           "{columns: [key, _], limits: {line: 300, aggregations: 2, buckets: 8}}",
           "{sections: [a, b, c], clock: input, interval: 2s, stat: [rate, last], top: 1, scale: "
           "0.5}",
           "{format: bpftrace, columns: [_, key, value], limits: {aggregations: 3}, chunks: 2}",
           "{}",
           "{columns: header, sections: auto, clock: input, interval: 1s}",
           "{columns: 'COMM=name,PID=tag:pid,COUNT=sample,*=_'}",
           "{columns: [time, tag:t, level:a, _], clock: input}",
           "{columns: [key, _, sample:lat, _]}",
           "{sinks: [graphite://carbon], cumulative: true, stat: [sum, rate, count]}",
       }) {
    presets.push_back(input_from(yaml));
  }
  return presets;
}

bool holds(std::string_view property, bool is_true) {
  if (!is_true) fmt::print(stderr, "this does not hold: {}\n", property);
  return is_true;
}

bool has_legal_name(const std::string& point) {
  const std::string name = point.substr(0, point.find_first_of(" ["));
  return name.empty() || name == point || legal_path(name) == name;
}

/// Delays may change where blocks end, and so the points. But they must do so alike however the
/// bytes that arrive together are cut, and whether their lines are scanned or classified.
bool delayed_points_agree(std::string_view text, PipelineSettings settings, std::size_t step) {
  // Whole stacks keep their frames as printed, so their names cannot be checked as well.
  settings.window.whole_stacks = text.size() % 2 == 0;
  Driver whole(settings);
  settings.parse.classify_every_line = true;
  Driver halved(settings);
  for (std::size_t at = 0; at < text.size(); at += step) {
    const std::string_view piece = text.substr(at, step);
    const Duration silence(at % 1500);
    whole.feed(piece).wait(silence);
    halved.feed(piece.substr(0, piece.size() / 2))
        .feed(piece.substr(piece.size() / 2))
        .wait(silence);
  }
  const Strings points = whole.finish();
  return halved.finish() == points && halved.times == whole.times &&
         halved.skips() == whole.skips() &&
         (settings.window.whole_stacks || std::ranges::all_of(points, has_legal_name));
}

}  // namespace

bool scanning_changes_nothing(std::string_view text, const PipelineSettings& settings,
                              std::size_t step) {
  Driver scanned(settings);
  PipelineSettings by_line = settings;
  by_line.parse.classify_every_line = true;
  Driver classified(by_line);
  for (std::size_t at = 0; at < text.size(); at += step) classified.feed(text.substr(at, step));
  return scanned.feed(text).finish() == classified.finish() &&
         scanned.skips() == classified.skips() &&
         scanned.pipeline.rows() == classified.pipeline.rows();
}

bool restarts_change_nothing(std::string_view text, const PipelineSettings& settings,
                             std::size_t step) {
  Driver steady(settings);
  auto restarted = std::make_unique<Driver>(settings);
  Strings skips;
  for (std::size_t at = 0; at < text.size(); at += step) {
    // Now and then there is a pause, or a silence as long as a tick.
    const std::size_t draw = (at / step + 1) * 2654435761U >> 8;
    const Duration silence(draw % 61 == 0 ? 1100 : draw % 23 == 0 ? 150 : draw % 3);
    steady.feed(text.substr(at, step)).wait(silence);
    restarted->feed(text.substr(at, step)).wait(silence / 2);
    std::ranges::copy(restarted->skips(), std::back_inserter(skips));
    restarted = restarted->restart(settings);
    restarted->wait(silence - silence / 2);
  }
  if (restarted->finish() != steady.finish() || restarted->times != steady.times) return false;
  return skips.size() + restarted->skips().size() == steady.skips().size();
}

bool accounts_for_every_line(std::string_view text, const PipelineSettings& settings) {
  // Marks have no line numbers.
  if (contains(text, mark::kOpening)) return true;
  Driver input(settings);
  input.pipeline.set_tapped(true);
  input.feed(text).finish();
  std::set<std::uint64_t> explained;
  std::size_t skipped = 0;
  for (const std::string& explanation : input.explanations) {
    explained.insert(std::stoull(explanation));
    if (std::string_view(explanation).substr(explanation.find(' ')).starts_with(" skipped: ")) {
      ++skipped;
    }
  }
  for (std::uint64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_until(text, '\n');
    const bool has_data = std::ranges::any_of(line, is_digit) && !contains(line, "\x1B");
    if (has_data && !explained.contains(number)) return false;
  }
  return skipped == input.skips().size();
}

bool fuzz_parser(std::string_view data) {
  static const std::vector<ResolvedInput> presets = make_presets();
  if (data.size() < 2) return true;
  const ResolvedInput& settings =
      presets[static_cast<unsigned char>(data[0] - 'A') % presets.size()];
  const std::size_t step = 1 + static_cast<unsigned char>(data[1]);
  data.remove_prefix(2);

  const Strings points = Driver(settings).feed(data).finish();
  Driver cut(settings);
  cut.pipeline.set_tapped(true);
  for (std::size_t at = 0; at < data.size(); at += step) cut.feed(data.substr(at, step));
  return holds("cuts change nothing", cut.finish() == points) &&
         holds("names are legal", std::ranges::all_of(points, has_legal_name)) &&
         holds("scanning changes nothing", scanning_changes_nothing(data, settings, step)) &&
         holds("delayed points agree", delayed_points_agree(data, settings, step)) &&
         holds("every line is accounted for", accounts_for_every_line(data, settings)) &&
         holds("restarts change nothing",
               restarts_change_nothing(data, settings, std::max(step, data.size() / 16)));
}

bool fuzz_config(std::string_view data) {
  // These would have it read whatever file the text names.
  if (data.find("_file") != std::string_view::npos) return true;
  try {
    const Config config = config_from(std::string(data));
    const InputEntry entry = config.inputs.empty() ? InputEntry{} : config.inputs.front();
    Driver input(resolve_input(config, entry, "intr.cpu", "web1"));
    input.tick("\n" + row("a", 1) + "@b[c]: 2\n\n" + distribution({{"4", 1}}) + "a,b,3\n").finish();
    return !daemon_settings_text(config).empty();
  } catch (const SettingError& error) {
    return std::string_view(error.what()).starts_with("config:");
  }
}

}  // namespace fifomux::test
