#include "daemon/check.hpp"

#include <utility>

#include "daemon/inputs.hpp"
#include "input/diagnose.hpp"
#include "metric/key.hpp"

namespace fifomux {
namespace {

void print_indented(std::string_view lines, std::string_view indent) {
  std::string text;
  while (!lines.empty()) {
    text.append(indent).append(log::printable(take_until(lines, '\n'))).append("\n");
  }
  write_all(STDOUT_FILENO, text);
}

class Checker {
 public:
  explicit Checker(const Config& config) : config_(config) {}

  void input(const InputEntry& entry, const std::string& path, const std::string& zone,
             std::string_view kind) {
    const ResolvedInput settings = resolve_input(config_, entry, file_name_of(path), zone);
    print_indented(log::printable(fmt::format("{}:  # {}", path, kind)), "");
    print_indented(settings.text, "  ");
    const std::string refusal = claims_.claim(settings, zone, path);
    if (!refusal.empty()) log::warning("{}: not sent: {}", path, refusal);
  }

  void before_rules(const InputEntry& entry, std::string_view kind) const {
    // Rules go by a FIFO's name, so until there is one only the rest can be shown.
    const ResolvedInput settings = resolve_top_level(config_, entry);
    print_indented(log::printable(fmt::format("{}:  # {}, before any rule", entry.path, kind)), "");
    print_indented(std::string_view(settings.text).substr(settings.text.find('\n') + 1), "  ");
  }

  void listing(const Listing& listing, const InputPaths& paths) {
    for (const std::string& problem : listing.problems) log::warning("{}", problem);
    if (!listing.zone.empty() && listing.fifos.size() > config_.daemon.zone_fifos) {
      log::warning("{}: not sent: {}", listing.path, kTooManyFifos);
    }
    ++descriptors_;
    for (const Listing::Fifo& fifo : listing.fifos) {
      if (!seen_.insert(fifo.id).second) continue;
      const std::string path = listing.path_of(fifo);
      input(*paths.entry(listing.directory ? listing.root : fifo.name), path, listing.zone, "FIFO");
      if (const auto problem = fifo_problem(path, {listing.directory, fifo.name, fifo.id})) {
        log::warning("{}", *problem);
      }
      if (++descriptors_ > room_ && !std::exchange(out_of_descriptors_, true)) {
        log::warning("{}", cannot_open(path, EMFILE));
      }
    }
  }

 private:
  const Config& config_;
  Claims claims_;
  std::set<FileId> seen_;
  std::size_t room_ = room_for_fifos(raise_descriptor_limit());
  std::size_t descriptors_ = 0;
  bool out_of_descriptors_ = false;
};

}  // namespace

void check_spool_access(const DaemonSettings& settings) {
  if (::access(settings.spool_directory.c_str(), R_OK | W_OK | X_OK) != 0 && errno == EACCES) {
    log::warning("{}: user {} cannot write to the spool; give it to that user with chown",
                 settings.spool_directory, ::geteuid());
  }
}

void check_configuration(const Config& config, const std::optional<Account>& account) {
  const InputPaths paths(config, InputPaths::Purpose::kCheck, account);
  // So as to see the FIFOs as the daemon would.
  if (account && ::geteuid() == 0) become(*account);
  check_spool_access(config.daemon);
  for (const std::string& path : {config.daemon.spool_directory, config.daemon.control}) {
    const std::string parent = path.substr(0, path.rfind('/', path.find_last_not_of('/')) + 1);
    if (!parent.empty() && ::access(parent.c_str(), F_OK) != 0 && errno == ENOENT) {
      log::warning("{}: its directory is missing; until that is made, fifomux will not start",
                   path);
    }
  }
  print_indented(daemon_settings_text(config), "");

  Checker checker(config);
  for (const InputEntry* entry : paths.files()) {
    checker.input(*entry, entry->path, {}, "read to its end");
  }
  for (const InputEntry* entry : paths.absent()) {
    entry->create ? checker.input(*entry, entry->path, {}, "FIFO, to be created")
                  : checker.before_rules(*entry, "missing");
  }
  for (const std::string& path : paths.scan().directories) {
    checker.before_rules(*paths.entry(path), "watched directory");
  }
  Scanner scanner(paths.scan());
  scanner.scan();
  for (const auto& listing : scanner.listings()) checker.listing(*listing, paths);
}

}  // namespace fifomux
