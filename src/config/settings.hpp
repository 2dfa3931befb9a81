#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "aggregate/settings.hpp"
#include "base/units.hpp"
#include "metric/point.hpp"
#include "parse/settings.hpp"
#include "sink/sink.hpp"

namespace fifomux {

/// What may differ from input to input.
struct InputSettings : ParseSettings, WindowSettings {
  std::string source;
  std::string prefix;
  std::string name;
  std::vector<Tag> tags;
  std::string zone_tag;
  Bytes memory = 0;
  Duration stale_after{};
  bool follow = false;
  bool explain = false;
};

/// How long to wait for a sink that takes nothing.
struct Drain {
  Duration usual{};
  Duration for_paused_receiver{};  // of a file, when no service manager is waiting for us
};

struct DaemonSettings : QueueSettings {
  std::vector<SinkPlan> sinks;
  Duration hold{};
  Duration duration{};
  Drain drain;
  Duration self_metrics{};  // zero for off
  std::string control;
  Duration history{};
  Bytes history_limit = 0;
  std::string user;
  bool check = false;
  bool verbose = false;
  bool quiet = false;

  std::size_t zones = 0;
  std::size_t zone_fifos = 0;
  std::size_t zone_entries = 0;
  std::size_t zone_series = 0;
  Bytes zone_memory = 0;
  Bytes zone_rate = 0;  // a second
};

struct Option;

/// One option set in one place, already checked.
struct Change {
  [[nodiscard]] bool is_default() const { return place == "default"; }

  const Option* option = nullptr;
  std::string text;   // as --check shows it
  std::string place;  // "file:line: key", or "--flag"
  // It has one of these.
  std::function<void(AggregationRule&)> set_rule;
  std::function<void(InputSettings&)> set_input;
  std::function<void(DaemonSettings&)> set_daemon;
};
using Changes = std::vector<std::shared_ptr<const Change>>;

/// Absent globs match everything.
struct Rule {
  std::string place;
  std::optional<std::string> match;
  std::optional<std::string> zone;
  std::optional<std::string> aggregation;
  Changes changes;
};

struct InputEntry {
  std::string path;
  std::string place;  // in the configuration file; empty for a PATH on the command line
  bool create = false;
  mode_t mode = 0620;
  std::string group;
  Changes changes;
};

struct Config {
  DaemonSettings daemon;
  /// The defaults, then the file's top level, then the flags.
  Changes changes;
  std::vector<Rule> rules;
  std::vector<InputEntry> inputs;
};

}  // namespace fifomux
