#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "os/file.hpp"

namespace fifomux {

/// How many problems are reported for one directory.
inline constexpr std::size_t kMostProblems = 10;
/// A file system that takes this long is said to hang.
inline constexpr std::chrono::seconds kHungAfter{5};

struct ScanSettings {
  std::vector<std::string> fifos;        // named by the operator, or files to follow
  std::vector<std::string> directories;  // watched, each with its zones
  std::size_t zones = 1000;              // in one directory
  std::size_t zone_entries = 10'000;
  std::size_t zone_files = 1000;
  bool lists_files = false;  // since some may be followed
};

/// The FIFOs and the files in one directory, or those that the operator named in one.
struct Listing {
  struct Fifo {
    std::string name;
    FileId id;

    bool operator==(const Fifo&) const = default;
  };
  /// As it was when the listing last changed.
  struct File {
    std::string name;
    FileStamp stamp;

    bool operator==(const File& other) const { return name == other.name; }
  };

  std::shared_ptr<const Fd> directory;  // none for named ones, whose names are whole paths
  FileId id;                            // of the directory
  std::string root;                     // the watched directory, as the operator wrote it
  std::string zone;
  std::string path;
  std::vector<Fifo> fifos;
  std::vector<File> files;
  std::vector<std::string> problems;  // each with its path and its remedy
  bool is_first = false;              // it shows what was there when the scanning began

  [[nodiscard]] std::string path_of(const std::string& name) const {
    return directory ? path + '/' + name : name;
  }
  /// The path by which the operator asked for it.
  [[nodiscard]] const std::string& entry_of(const std::string& name) const {
    return root.empty() ? name : root;
  }
};

/// In order of their claim to a FIFO that has several names.
using Listings = std::vector<std::shared_ptr<const Listing>>;

/// Keeps the listing of one directory up to date. It blocks, perhaps for good.
class Lister {
 public:
  struct Result {
    std::shared_ptr<const Listing> listing;  // the same as before, unless it has changed
    std::vector<std::string> subdirectories;
    std::int64_t changed = 0;
    bool is_first = false;  // whether this is its first listing
  };

  /// `blank` has the root, the zone, the path and is_first.
  Lister(std::shared_ptr<const ScanSettings> settings, Listing blank, Result earlier);

  /// Lists a watched directory or, given its `parent`, a zone.
  void list(const Fd* parent);
  /// Lists only the `paths` that the operator named in the directory.
  void list_named(const std::vector<std::string>& paths);
  [[nodiscard]] const Result& result() const { return result_; }

 private:
  bool is_stale(const struct stat& status);
  void read_entries(Listing& listing);
  void add_files(Listing& listing, std::vector<Listing::File> files);
  void publish(Listing listing);

  std::shared_ptr<const ScanSettings> settings_;
  Listing blank_;
  Result result_;
  FileId id_;
  std::chrono::steady_clock::time_point read_at_;
  bool is_remote_ = false;
  bool settled_ = false;           // a further change would give it another time
  std::set<std::string> rotated_;  // the files that had rotations the last time
};

}  // namespace fifomux
