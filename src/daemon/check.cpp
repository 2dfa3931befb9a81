#include "daemon/check.hpp"

#include <fcntl.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "config/resolve.hpp"
#include "daemon/inputs/admission.hpp"
#include "daemon/inputs/input_paths.hpp"
#include "input/diagnose.hpp"
#include "input/discover/scanner.hpp"
#include "input/fifo/fifo_reader.hpp"
#include "os/access.hpp"
#include "os/fifo.hpp"
#include "os/log.hpp"
#include "sink/queue/spool.hpp"

namespace fifomux {
namespace {

void print_indented(std::string_view lines, std::string_view indent) {
  std::string text;
  while (!lines.empty()) {
    text.append(indent).append(log::printable(take_until(lines, '\n'))).append("\n");
  }
  write_all(STDOUT_FILENO, text);
}

/// Whether a fifomux reads the FIFO. Finds out without opening it for reading, which would release
/// a waiting tracer and then kill it.
bool has_other_fifomux(const FifoPlace& place, const std::string& path) {
  // This succeeds only if there is a reader already.
  const Fd writer = place.open(O_WRONLY);
  return writer && (is_marked_as_read(writer.get()) || !ReaderLock::take(writer.get(), path));
}

/// Prints each input's settings, and warns of the verdicts that a starting daemon would reach.
class Checker {
 public:
  Checker(const InputPaths& paths, const Listings& listings, std::size_t descriptor_limit)
      : paths_(paths),
        listings_(listings),
        round_(new_round(paths.config().daemon, descriptor_limit, listings.size())),
        rules_(paths.config().rules) {}

  void named(admission::State state, const InputEntry& entry, std::string_view kind) {
    input(state, entry, entry.path, {}, std::nullopt, kind);
  }

  void before_rules(const InputEntry& entry, std::string_view kind) const {
    // Rules go by a FIFO's name, so until there is one only the rest can be shown.
    const ResolvedInput settings = resolve_top_level(paths_.config(), entry);
    print_indented(log::printable(fmt::format("{}:  # {}, before any rule", entry.path, kind)), "");
    print_indented(std::string_view(settings.text).substr(settings.text.find('\n') + 1), "  ");
  }

  void found_fifos() {
    const FoundFifos found(listings_, paths_);
    const std::vector<admission::Choice> choices = admission::choose_names(found.names, {});
    // With no FIFO open, the choices are in the order of the listings.
    auto choice = choices.begin();
    for (const auto& listing : listings_) {
      for (const std::string& problem : listing->problems) log::warning("{}", problem);
      for (; choice != choices.end(); ++choice) {
        const FifoLocation& location = found.locations[*choice->name];
        if (location.listing != listing.get()) break;
        const std::string& path = found.names[*choice->name].path;
        const auto problem = ::access(path.c_str(), R_OK) == 0
                                 ? std::nullopt
                                 : std::optional(cannot_open(path, errno));
        // That is no fault: it is most likely the daemon whose configuration this is.
        input(choice->state, *location.entry, path, listing->zone, problem,
              has_other_fifomux(location.place(), path) ? "FIFO, which a fifomux is reading"
                                                        : "FIFO");
      }
    }
  }

  void found_files() {
    for (const auto& listing : listings_) {
      for (const Listing::File& file : listing->files) {
        const InputEntry& entry = *paths_.entry(listing->entry_of(file.name));
        const std::string path = listing->path_of(file.name);
        if (!paths_.resolve(entry, path, listing->zone).follow) {
          log::warning("{}", not_a_fifo(path, S_IFREG));
          continue;
        }
        input(admission::State::kNew, entry, path, listing->zone, std::nullopt, "followed file");
        if (::access(path.c_str(), R_OK) != 0) log::warning("{}", cannot_open(path, errno));
      }
    }
  }

  void warn_of_unused_rules() const {
    for (const std::string& warning : rules_.warnings()) log::warning("{}", warning);
  }

 private:
  void input(admission::State state, const InputEntry& entry, const std::string& path,
             const std::string& zone, const std::optional<std::string>& problem,
             std::string_view kind) {
    const ResolvedInput settings = paths_.resolve(entry, path, zone);
    print_indented(log::printable(fmt::format("{}:  # {}", path, kind)), "");
    print_indented(settings.text, "  ");

    rules_.see_input(settings.matched_name, zone);

    const admission::Verdict verdict =
        round_.admit({problem ? admission::State::kUnreadable : state, path, zone,
                      admission::claim_of(settings.origin, zone, settings.fault)});
    // All the FIFOs over a zone's limit share one warning.
    if (!verdict.warning.empty() && warned_.insert(verdict.warning).second) {
      log::warning("{}", verdict.warning);
    }
    if (problem) log::warning("{}", *problem);
    if (verdict.obstacle == admission::Obstacle::kNoDescriptors &&
        !std::exchange(out_of_descriptors_, true)) {
      log::warning("{}", cannot_open(path, EMFILE));
    }
  }

  const InputPaths& paths_;
  const Listings& listings_;
  admission::Round round_;
  UnusedRules rules_;
  std::set<std::string> warned_;
  bool out_of_descriptors_ = false;
};

void check_can_make(const std::string& path) {
  if (path.empty()) return;
  const std::string parent = path.substr(0, path.rfind('/', path.find_last_not_of('/')) + 1);
  if (::access(parent.empty() ? "." : parent.c_str(), W_OK | X_OK) == 0) return;
  log::warning("{}: cannot be made: {}{}", path, path_error(path, errno, "make its directory"),
               kWillNotStart);
}

}  // namespace

void check_spool_access(const DaemonSettings& settings) {
  if (::access(settings.spool_directory.c_str(), R_OK | W_OK | X_OK) != 0 && errno == EACCES) {
    log::warning("{}: cannot write to the spool: {}", settings.spool_directory,
                 path_error(settings.spool_directory, EACCES));
  }
}

void check_configuration(const Config& config, const std::optional<Account>& account) {
  prepare_sinks(config.daemon.sinks);
  const InputPaths paths(config, InputPaths::Purpose::kCheck, account);
  const std::string& spool = config.daemon.spool_directory;
  if (::access(spool.c_str(), R_OK | X_OK) != 0) check_can_make(spool);
  check_can_make(config.daemon.control);
  // So as to see the FIFOs as the daemon would.
  if (account && ::geteuid() == 0) {
    become(*account);
    try {
      prepare_sinks(config.daemon.sinks);
    } catch (const SettingError& error) {
      log::warning("{}; until then every reload will fail", error.what());
    }
  }
  check_spool_access(config.daemon);
  print_indented(daemon_settings_text(config), "");
  std::vector<std::string> names;
  for (const SinkPlan& sink : config.daemon.sinks) {
    names.push_back(sink.name);
    if (!sink.remark.empty()) print_indented(fmt::format("# {}: {}\n", sink.name, sink.remark), "");
  }
  for (const std::string& warning : stranded_spools(spool, names)) log::warning("{}", warning);

  // The scan keeps directories open, so the limit is raised before it.
  const std::size_t descriptor_limit = raise_descriptor_limit();
  Scanner scanner(paths.scan());
  scanner.scan();
  Checker checker(paths, scanner.listings(), descriptor_limit);
  for (const InputEntry* entry : paths.files()) {
    checker.named(admission::State::kFile, *entry, "read to its end");
  }
  for (const InputEntry* entry : paths.absent()) {
    entry->create ? checker.named(admission::State::kNew, *entry, "FIFO, to be created")
                  : checker.before_rules(*entry, "missing");
  }
  for (const std::string& path : paths.scan().directories) {
    checker.before_rules(*paths.entry(path), "watched directory");
  }
  checker.found_fifos();
  checker.found_files();
  checker.warn_of_unused_rules();
}

}  // namespace fifomux
