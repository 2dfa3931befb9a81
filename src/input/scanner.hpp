#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "os/fifo.hpp"

namespace fifomux {

struct ScanSettings {
  std::vector<std::string> fifos;        // named by the operator
  std::vector<std::string> directories;  // watched, each with its zones
  std::size_t zones = 1000;              // in one directory
  std::size_t zone_entries = 10'000;
};

/// The FIFOs in one directory, or those that the operator named in one.
struct Listing {
  struct Fifo {
    std::string name;
    FileId id;

    bool operator==(const Fifo&) const = default;
  };

  std::shared_ptr<const Fd> directory;  // none for named FIFOs, whose names are whole paths
  std::string root;                     // the watched directory, as the operator wrote it
  std::string zone;
  std::string path;
  std::vector<Fifo> fifos;
  std::vector<std::string> problems;  // each with its path and its remedy

  [[nodiscard]] std::string path_of(const Fifo& fifo) const {
    return directory ? path + '/' + fifo.name : fifo.name;
  }
};

/// In order of their claim to a FIFO that has several names.
using Listings = std::vector<std::shared_ptr<const Listing>>;

/// Finds FIFOs. It blocks, and a zone decides for how long, so it runs beside the loop.
class Scanner {
 public:
  /// With `earlier` listings, a FIFO that a limit would now hide is still found.
  explicit Scanner(ScanSettings settings, const Listings& earlier = {});

  /// Reads again the directories that have changed. Returns whether the listings did.
  bool scan();
  [[nodiscard]] const Listings& listings() const { return listings_; }

 private:
  struct Known {
    std::shared_ptr<const Listing> listing;
    std::vector<std::string> subdirectories;
    FileId id;
    FileId listed_id;
    std::int64_t changed = 0;
    bool settled = false;  // a further change would give it another time
    bool seen = false;
  };

  Known* if_stale(const std::string& key, const struct stat& status);
  void scan_named(const std::string& parent, const std::vector<std::string>& paths);
  void scan_root(const std::string& root);
  void refresh(Listing listing, int parent, const std::string& name);
  void read_directory(Known& known, Listing listing) const;
  static void publish(Known& known, Listing listing);

  ScanSettings settings_;
  std::map<std::string, std::vector<std::string>> named_;  // by parent directory
  std::map<std::string, Known> known_;
  Listings listings_;
  Listings next_;
};

}  // namespace fifomux
