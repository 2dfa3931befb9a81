#include "config/options.hpp"

#include <algorithm>
#include <type_traits>

#include "config/readers.hpp"

namespace fifomux {
namespace {

using In = InputSettings;
using Daemon = DaemonSettings;
using Each = AggregationRule;
using Scope = Option::Scope;
using Reader = std::function<void(const Value&, Change&)>;

/// Reads the value once, and stores it in `field` wherever the option applies.
template <typename Owner, typename Field, typename Read>
Reader sets(Field Owner::*field, Read read) {
  return [=](const Value& value, Change& change) {
    const auto set = [field, result = Field(read(value))](Owner& owner) { owner.*field = result; };
    if constexpr (std::is_same_v<Owner, Each>) {
      change.set_rule = set;
    } else if constexpr (std::is_base_of_v<Owner, In>) {
      change.set_input = set;
    } else {
      change.set_daemon = set;
    }
  };
}

/// For lists that add to what wider settings gave, replacing the items of the same name.
template <typename Owner, typename Item, typename Read>
Reader adds(std::vector<Item> Owner::*field, Read read) {
  return [=](const Value& value, Change& change) {
    change.set_input = [field, added = read(value)](In& settings) {
      for (const Item& item : added) {
        std::erase_if(settings.*field, [&](const Item& old) { return old.name == item.name; });
        (settings.*field).push_back(item);
      }
    };
  };
}

void adds_rule_tags(const Value& value, Change& change) {
  change.set_rule = [tags = read_tags(value)](Each& rule) { merge_tags(rule.tags, tags); };
}

void sets_chunks(const Value& value, Change& change) {
  change.set_input = [chunks = static_cast<std::uint32_t>(read_count(value))](In& settings) {
    settings.chunks = chunks;
    settings.interval = {};
  };
}

void sets_columns(const Value& value, Change& change) {
  const auto headings = read_heading_rules(value);
  change.set_input = [headings, columns = headings ? std::vector<Column>()
                                                   : read_columns(value)](In& settings) {
    settings.columns = columns;
    settings.headings = headings;
  };
}

void sets_sections(const Value& value, Change& change) {
  const bool is_auto =
      value.kind != Value::Kind::kMap && value.words() == std::vector<std::string>{"auto"};
  change.set_input = [is_auto, sections = is_auto ? std::vector<Section>()
                                                  : read_sections(value)](In& settings) {
    settings.sections = sections;
    settings.names_all_tables = is_auto;
  };
}

std::size_t read_frames(const Value& value) {
  // A key has at most 31 parts, and may have two stacks.
  constexpr std::int64_t kMostFrames = 12;
  const std::int64_t frames = parse_int64(value.text()).value_or(0);
  if (frames >= 1 && frames <= kMostFrames) return static_cast<std::size_t>(frames);
  throw SettingError("give a number from 1 to 12; fifomuxctl profile gives whole stacks");
}

void sets_drain(const Value& value, Change& change) {
  const Duration usual = read_duration(value);
  const Drain drain{usual, change.is_default() ? std::chrono::minutes(2) : usual};
  change.set_daemon = [drain](Daemon& settings) { settings.drain = drain; };
}

std::vector<Option> make_table() {
  constexpr Scope kAggregation = Scope::kAggregation;
  constexpr Scope kInput = Scope::kInput;
  constexpr Scope kDaemon = Scope::kDaemon;
  // clang-format off
  return {
    {"sinks", "sink,s", "URL", "stdout", "where points go; repeatable",
     kDaemon, sets(&Daemon::sinks, read_sinks)},
    {"source", "source", "NAME", "", "source of every point (the host name)",
     kInput, sets(&In::source, read_printable)},
    {"prefix", "prefix", "PATH", "", "leading path of every point",
     kInput, sets(&In::prefix, read_metric_path)},
    {"tags", "tag", "K=V", "", "fixed tag of every point; repeatable",
     kInput, adds(&In::tags, read_tags)},
    {"name", "name,n", "PATH", "", "metric path (the input's file name)",
     kInput, sets(&In::name, read_metric_path)},

    {"chunks", "chunks", "N", "1", "a window closes after N blocks",
     kInput, sets_chunks},
    {"interval", "interval,i", "DUR", "", "a window closes on multiples of DUR",
     kInput, sets(&In::interval, read_nonzero_duration)},
    {"settle", "settle", "DUR", "100ms", "silence that ends a block",
     kInput, sets(&In::settle, read_nonzero_duration)},
    {"clock", "clock", "now|input", "now", "stamp points on arrival, or from time lines",
     kInput, sets(&In::clock, read_clock)},

    {"follow", "follow", "", "false", "read regular files as they grow",
     kInput, sets(&In::follow, read_switch)},
    {"stale_after", "stale-after", "DUR", "", "an input with no block for DUR is unhealthy",
     kInput, sets(&In::stale_after, read_duration)},
    {"format", "format", "NAME", "auto", "auto, dtrace2wf, dtrace, bpftrace or bcc",
     kInput, sets(&In::format, read_format)},
    {"columns", "columns", "LIST", "",
     "each field: key, tag:NAME, name, time, value[:NAME],\n"
     "level[:NAME], total[:NAME], sample[:NAME] or _; or header;\n"
     "or HEADING=ROLE for some, and *=ROLE for the rest",
     kInput, sets_columns},
    {"tools", "tools", "PATH", "", "your own descriptions of tools; repeatable",
     kInput, sets(&In::tools, read_tools)},
    {"tool", "tool", "NAME", "", "read tables by this description; none to guess",
     kInput, sets(&In::tool, read_text)},
    {"first_report", "first-report", "keep|drop", "drop", "a known tool's averages since boot",
     kInput, sets(&In::keeps_first_report, read_first_report)},
    {"separator", "separator", "CHAR", "", "field separator (blanks)",
     kInput, sets(&In::separator, read_separator)},
    {"end", "end", "TEXT", "", "a line that ends a tick",
     kInput, sets(&In::end, read_text)},
    {"ignore", "ignore", "REGEX", "", "lines to pass over",
     kInput, sets(&In::ignore, read_pattern)},
    {"sections", "sections", "NAMES", "", "names of a tick's tables, in order; or auto",
     kInput, sets_sections},

    {"cumulative", "cumulative", "", "", "values are running totals: take differences",
     kAggregation, sets(&Each::cumulative, read_switch)},
    {"stat", "stat", "LIST", "",
     "sum, mean, min, max, last, count, rate, pNN,\nlevel (sum);\n"
     "of histograms: count, rate, pNN, buckets,\ndistribution (count,p50,p90,p99)",
     kAggregation, sets(&Each::statistics, read_statistics)},
    {"top", "top", "N", "", "keep a window's N largest; the rest is _other",
     kAggregation, sets(&Each::top, read_count)},
    {"max_series", "max-series", "N", "100000", "cap an input's series; the rest is _other",
     kInput, sets(&In::max_series, read_count)},
    {"drop", "", "", "", "", kAggregation, sets(&Each::drop, read_switch)},
    {"scale", "", "FACTOR", "", "", kAggregation, sets(&Each::scale, read_scale)},
    {"zero", "", "", "", "", kAggregation, sets(&Each::zero, read_switch)},
    {"rename", "", "PATH", "", "", kAggregation, sets(&Each::rename, read_metric_path)},
    {"help", "", "TEXT", "", "", kAggregation, sets(&Each::help, read_help)},
    {"unit", "", "TEXT", "", "", kAggregation, sets(&Each::unit, read_printable)},
    {"rewrite", "", "LIST", "", "", kAggregation, sets(&Each::rewrites, read_rewrites)},
    {"frames", "", "N", "", "", kAggregation, sets(&Each::frames, read_frames)},
    {"buckets", "", "LIST", "", "", kAggregation, sets(&Each::buckets, read_bounds)},
    // In a rule that has an aggregation, these stand for the keys of the same names above.
    {"columns", "", "LIST", "", "", kAggregation, sets(&Each::columns, read_aggregation_columns)},
    {"tags", "", "K=V", "", "", kAggregation, adds_rule_tags},
    {"ratios", "", "LIST", "", "", kInput, adds(&In::ratios, read_ratios)},
    {"zone_tag", "", "NAME", "", "", kInput, sets(&In::zone_tag, read_tag_name)},

    {"spool", "spool", "DIR", "", "keep undelivered points on disk",
     kDaemon, sets(&Daemon::spool_directory, read_text)},
    {"hold", "hold", "DUR", "", "keep the FIFOs open this long after we are gone",
     kDaemon, sets(&Daemon::hold, read_duration)},
    {"control", "control", "SOCKET", "", "socket for fifomuxctl",
     kDaemon, sets(&Daemon::control, read_text)},
    {"history", "", "DUR", "15m", "", kDaemon, sets(&Daemon::history, read_duration)},
    {"user", "user", "NAME", "", "account to drop to",
     kDaemon, sets(&Daemon::user, read_text)},
    {"duration", "duration,d", "DUR", "", "stop after DUR",
     kDaemon, sets(&Daemon::duration, read_nonzero_duration)},
    {"drain", "drain", "DUR", "5s", "how long to wait for a sink that takes nothing",
     kDaemon, sets_drain},
    {"self_metrics", "", "DUR", "false", "", kDaemon, sets(&Daemon::self_metrics, read_period)},

    {"limits.line", "", "SIZE", "1MiB", "", kInput, sets(&In::max_line, read_size)},
    {"limits.keys", "", "N", "400000", "", kInput, sets(&In::max_keys, read_count)},
    {"limits.aggregations", "", "N", "1000", "", kInput, sets(&In::max_aggregations, read_count)},
    {"limits.buckets", "", "N", "4096", "", kInput, sets(&In::max_buckets, read_count)},
    {"limits.memory", "", "SIZE", "1GiB", "", kInput, sets(&In::memory, read_size)},
    {"limits.queue", "", "SIZE", "64MiB", "", kDaemon, sets(&Daemon::queue_limit, read_size)},
    {"limits.spool", "", "SIZE", "1GiB", "", kDaemon, sets(&Daemon::spool_limit, read_size)},
    {"limits.history", "", "SIZE", "64MiB", "", kDaemon, sets(&Daemon::history_limit, read_size)},
    {"limits.zones", "", "N", "1000", "", kDaemon, sets(&Daemon::zones, read_count)},
    {"limits.zone_fifos", "", "N", "1000", "", kDaemon, sets(&Daemon::zone_fifos, read_count)},
    {"limits.zone_entries", "", "N", "10000", "", kDaemon, sets(&Daemon::zone_entries, read_count)},
    {"limits.zone_series", "", "N", "200000", "", kDaemon, sets(&Daemon::zone_series, read_count)},
    {"limits.zone_memory", "", "SIZE", "256MiB", "", kDaemon, sets(&Daemon::zone_memory, read_size)},
    {"limits.zone_rate", "", "SIZE", "32MiB", "", kDaemon, sets(&Daemon::zone_rate, read_size)},

    {"check", "check", "", "", "print the settings in force, touch no sink, exit",
     kDaemon, sets(&Daemon::check, read_switch)},
    {"explain", "explain", "", "", "show on stderr what each line was taken for",
     kInput, sets(&In::explain, read_switch)},
    {"verbose", "verbose,v", "", "", "log more", kDaemon, sets(&Daemon::verbose, read_switch)},
    {"quiet", "quiet,q", "", "", "log only warnings and errors",
     kDaemon, sets(&Daemon::quiet, read_switch)},
  };
  // clang-format on
}

}  // namespace

std::span<const Option> all_options() {
  static const std::vector<Option> table = make_table();
  return table;
}

const Option* find_option(std::string_view key, Scope widest) {
  const Option* found = nullptr;
  for (const Option& option : all_options()) {
    if (option.key == key && (found == nullptr || found->scope > widest)) found = &option;
  }
  return found;
}

std::shared_ptr<const Change> make_change(const Option& option, const Value& value,
                                          std::string place) {
  Change change{&option, value.show(), std::move(place)};
  try {
    Value::check_length(value.items.size());
    option.read(value, change);
  } catch (const SettingError& error) {
    throw SettingError(change.place + ": " + error.what());
  }
  return std::make_shared<const Change>(std::move(change));
}

std::shared_ptr<const Change> grown_default(const Changes& changes, std::string_view key,
                                            std::string_view count_key, std::size_t count) {
  const Option& option = *find_option(key);
  const std::size_t usual_count = parse_positive(find_option(count_key)->default_text);
  const auto is_given = [&](const auto& change) {
    return change->option == &option && !change->is_default();
  };
  if (count <= usual_count || std::ranges::any_of(changes, is_given)) return nullptr;
  const Bytes mebibytes = parse_size(option.default_text) / kMiB * count / usual_count;
  return make_change(option, Value::of(size_text(mebibytes * kMiB)), "default");
}

void check_together(const Changes& changes) {
  const auto find = [&](std::string_view key) {
    return std::ranges::find_if(changes,
                                [&](const auto& change) { return change->option->key == key; });
  };
  if (find("chunks") != changes.end() && find("interval") != changes.end()) {
    throw SettingError((*find("interval"))->place +
                       ": a window closes by chunks or by interval; give only one");
  }
}

}  // namespace fifomux
