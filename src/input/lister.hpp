#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "input/listing.hpp"

namespace fifomux {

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
