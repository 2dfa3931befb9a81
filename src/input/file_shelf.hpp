#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/fifo.hpp"

namespace fifomux {

/// One look at a directory of followed files. It opens only what may be opened there.
class FileShelf {
 public:
  enum class Trust : unsigned char { kNamed, kWatched, kZone };

  struct Entry {
    std::string name;
    FileStamp stamp;
    bool has_other_names = false;
  };

  /// `held` has the files that any follower there has open.
  FileShelf(int directory, Trust trust, std::size_t most_entries, std::set<FileId> held)
      : directory_(directory), trust_(trust), most_entries_(most_entries), held_(std::move(held)) {}

  /// Nothing unless it is a regular file.
  [[nodiscard]] std::optional<Entry> find(const std::string& name) const;
  /// Those that can be read, oldest first.
  std::vector<Entry> rotations_of(const std::string& name);
  /// Fails with errno set: to EMLINK, if a zone may have linked to what is not its own.
  [[nodiscard]] Fd open(const Entry& entry) const;

  [[nodiscard]] bool is_held(FileId id) const { return held_.contains(id); }
  void hold(FileId id) { held_.insert(id); }
  void release(FileId id) { held_.erase(id); }
  /// The next rotations_of() reads the directory afresh.
  void forget_names() { names_.reset(); }

 private:
  int directory_;
  Trust trust_;
  std::size_t most_entries_;
  std::set<FileId> held_;
  std::optional<std::multimap<std::string, std::string>> names_;  // of rotations, by their base
};

}  // namespace fifomux
