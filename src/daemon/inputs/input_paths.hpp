#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/resolve.hpp"
#include "config/settings.hpp"
#include "daemon/inputs/admission.hpp"
#include "input/discover/lister.hpp"
#include "input/fifo/fifo_reader.hpp"
#include "os/process.hpp"

namespace fifomux {

/// Ends such a warning of --check. config/check-service makes an error of it.
inline constexpr std::string_view kWillNotStart =
    "; until then fifomux will not start on this machine";

/// The configured inputs, sorted by what their paths turned out to be.
class InputPaths {
 public:
  enum class Purpose : unsigned char {
    kRun,    // makes the FIFOs that are to be created
    kCheck,  // changes nothing, and only warns of a file's paths that are missing on this machine
  };

  /// `config` must outlive it. A path that `before` had as a FIFO or a directory stays one, even
  /// if it is missing now. Throws SettingError.
  InputPaths(const Config& config, Purpose purpose, const std::optional<Account>& account,
             const InputPaths* before = nullptr);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const ScanSettings& scan() const { return scan_; }
  /// Or followed files, which never end either.
  [[nodiscard]] bool has_fifos() const {
    return !scan_.fifos.empty() || !scan_.directories.empty();
  }
  /// Files, pipes and `-`: the inputs that end.
  [[nodiscard]] const std::vector<const InputEntry*>& files() const { return files_; }
  /// Under kCheck, the FIFOs that would be made, and the paths that are missing.
  [[nodiscard]] const std::vector<const InputEntry*>& absent() const { return absent_; }

  /// Removes the FIFOs that it made, for a configuration that is not taken after all.
  void remove_created() const;

  /// The entry for a path as the operator wrote it, if there is one.
  [[nodiscard]] const InputEntry* entry(const std::string& path) const;
  /// The settings of the input at `path`, which `entry` has asked for.
  [[nodiscard]] ResolvedInput resolve(const InputEntry& entry, const std::string& path,
                                      const std::string& zone = {}) const;

 private:
  void classify(const InputEntry& entry, Purpose purpose, const std::optional<Account>& account,
                const InputPaths* before);

  const Config& config_;
  ScanSettings scan_;
  std::vector<const InputEntry*> files_;
  std::vector<const InputEntry*> absent_;
  std::vector<const InputEntry*> created_;
  std::map<std::string, const InputEntry*> entries_;
};

/// The last part of a path, or "stdin" for "-".
std::string file_name_of(const std::string& path);

/// Where a scan found one name of a FIFO. It points into the listings and the configuration.
struct FifoLocation {
  const Listing* listing;
  const Listing::Fifo* fifo;
  const InputEntry* entry;

  [[nodiscard]] FifoPlace place() const { return {listing->directory, fifo->name, fifo->id}; }
};

/// The names in some listings that belong to a configured input. One index serves both lists.
struct FoundFifos {
  FoundFifos(const Listings& listings, const InputPaths& paths);

  std::vector<admission::Name> names;
  std::vector<FifoLocation> locations;
};

/// A round under the limits that these settings and this system put on inputs. `open` directories
/// and FIFOs have their descriptors already.
admission::Round new_round(const DaemonSettings& settings, std::size_t descriptor_limit,
                           std::size_t open);

}  // namespace fifomux
