#include "run/settings.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <array>

#include "os/file.hpp"
#include "os/process.hpp"

namespace fifomux::run {
namespace {

constexpr std::string_view kDirectory = "/var/run/fifomux/";

constexpr std::string_view kHelp = R"(Usage: fifomux-run [options] FIFO COMMAND [ARG...]

Keeps one tracer running into its FIFO, for fifomux to read, and tells fifomux
what the numbers of a D or bpftrace script mean. FIFO is a path, a metric's name
in /var/run/fifomux, or - for standard output.

Options:
  -e, --every DUR        make a script that prints only at its exit print this often
      --clear            clear its aggregations each time, as for short-lived keys
      --sums             also sum each histogram's values, for an exact _sum
      --as-is            run the command without reading its script
      --once             do not restart the command; exit with its status
      --stderr log|merge its standard error is messages, or data too (log)
      --buffer SIZE      output to keep while nothing reads it (16MiB)
      --drain DUR        at exit, how long to wait for a reader (5s)
      --stop-timeout DUR how long the command may take to stop (1m)
      --mode OCTAL       of a FIFO or a file that is made (readable by the daemon)
      --group NAME       of the same
      --append           write to a regular file, which the daemon must follow
      --rotate SIZE      the same, and rotate it at this size (64MiB)
      --keep N           rotated files to keep (4)
      --dry-run          print the command that would be run
  -h, --help             show this
      --version          show the version

Examples:
  fifomux-run --every 10s disk.sizes /usr/sbin/bitesize.bt
  fifomux-run -e 1s - dtrace -n 'syscall:::entry { @[execname] = count(); }' | fifomux -n calls -
  fifomux-run --append /mnt/host/io iostat -dxy 10
)";

constexpr option flag(const char* name, int takes, int letter = 0) {
  return {name, takes, nullptr, letter};
}

constexpr std::array kFlags{flag("every", required_argument, 'e'),
                            flag("help", no_argument, 'h'),
                            flag("clear", no_argument),
                            flag("sums", no_argument),
                            flag("as-is", no_argument),
                            flag("stop-timeout", required_argument),
                            flag("once", no_argument),
                            flag("stderr", required_argument),
                            flag("buffer", required_argument),
                            flag("drain", required_argument),
                            flag("mode", required_argument),
                            flag("group", required_argument),
                            flag("append", no_argument),
                            flag("rotate", required_argument),
                            flag("keep", required_argument),
                            flag("dry-run", no_argument),
                            flag("version", no_argument),
                            option{}};

mode_t read_mode(std::string_view text) {
  if (const auto mode = parse_mode(text)) return *mode;
  throw SettingError(fmt::format("\"{}\" is not a mode; write it in octal, as 0640", text));
}

gid_t read_group(const std::string& name) {
  if (const auto group = find_group(name)) return *group;
  throw SettingError(fmt::format("there is no group \"{}\"; add it, or name another", name));
}

Duration read_period(std::string_view text) {
  const Duration period = parse_duration(text);
  if (period < std::chrono::milliseconds(10)) throw SettingError("give 10ms or more");
  return period;
}

void set_flag(Settings& settings, std::string_view name, const std::string& value) {
  using Action = Settings::Action;
  DestinationSettings& destination = settings.destination;
  if (name == "every") settings.every = read_period(value);
  if (name == "clear") settings.clears = true;
  if (name == "sums") settings.sums = true;
  if (name == "as-is") settings.as_is = true;
  if (name == "stop-timeout") settings.stop_timeout = read_period(value);
  if (name == "once") settings.once = true;
  if (name == "buffer") settings.buffer = parse_size(value);
  if (name == "drain") settings.drain = parse_duration(value);
  if (name == "mode") destination.mode = read_mode(value);
  if (name == "group") destination.group = read_group(value);
  if (name == "rotate") destination.rotate_at = parse_size(value);
  if (name == "keep") destination.keep = parse_positive(value);
  if (name == "append" || name == "rotate" || name == "keep") destination.is_file = true;
  if (name == "dry-run") settings.action = Action::kDryRun;
  if (name == "help") settings.action = Action::kHelp;
  if (name == "version") settings.action = Action::kVersion;
  if (name != "stderr") return;
  if (value != "merge" && value != "log") throw SettingError("give log or merge");
  settings.merges_errors = value == "merge";
}

}  // namespace

std::string_view help() { return kHelp; }

Settings read_settings(int argc, char** argv) {
  Settings settings{.own_name = argv[0]};
  opterr = 0;
  // The + leaves the command's own options alone.
  for (int index = 0, letter = 0;
       (letter = ::getopt_long(argc, argv, "+e:h", kFlags.data(), &index)) != -1;) {
    if (letter == '?') {
      throw SettingError(
          fmt::format("\"{}\" is unknown or lacks its value; see --help", argv[optind - 1]));
    }
    const char* name = letter == 'e'   ? "every"
                       : letter == 'h' ? "help"
                                       : kFlags[static_cast<std::size_t>(index)].name;
    try {
      set_flag(settings, name, optarg != nullptr ? optarg : "");
    } catch (const SettingError& error) {
      throw SettingError(fmt::format("--{}: {}", name, error.what()));
    }
    if (settings.action >= Settings::Action::kHelp) return settings;
  }

  std::vector<std::string> words(argv + optind, argv + argc);
  if (words.size() > 1 && words[1] == "--") words.erase(words.begin() + 1);
  if (words.size() < 2 || words[0].empty()) {
    throw SettingError("give a FIFO and a command; see --help");
  }
  if (words[1].starts_with('-')) {
    throw SettingError(fmt::format("{}: options go before the FIFO; see --help", words[1]));
  }
  if (settings.clears && settings.every == Duration::zero()) {
    throw SettingError("--clear: this is for --every; add that");
  }
  if (settings.as_is && (settings.sums || settings.clears)) {
    throw SettingError("--sums and --clear change the script, and --as-is does not; leave one out");
  }
  if (settings.destination.is_file && words[0] == "-") {
    throw SettingError(
        "--append, --rotate and --keep are for a file, not standard output; name one");
  }
  const bool is_bare = words[0] != "-" && words[0].find('/') == std::string::npos;
  settings.destination.path = fmt::format("{}{}", is_bare ? kDirectory : "", words[0]);
  settings.command.assign(words.begin() + 1, words.end());
  return settings;
}

}  // namespace fifomux::run
