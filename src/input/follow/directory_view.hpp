#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace fifomux {

/// What the name of a rotated file tells, such as io.1, io.2.gz, io-20310304, io.old or io.1.log.
struct Rotation {
  /// The name that it had.
  [[nodiscard]] std::string base() const { return std::string(stem).append(extension); }

  std::string_view stem;
  std::int64_t age = 0;  // its number, if a greater one is older
  bool is_compressed = false;
  std::string_view extension;
};

std::optional<Rotation> read_rotation(std::string_view name);

/// One look at a directory of followed files. It opens only what may be opened there.
class DirectoryView {
 public:
  enum class Trust : unsigned char { kNamed, kWatched, kZone };

  struct Entry {
    std::string name;
    FileStamp stamp;
    bool has_other_names = false;

    bool operator==(const Entry&) const = default;
  };

  DirectoryView(int directory, Trust trust, std::size_t most_entries)
      : directory_(directory), trust_(trust), most_entries_(most_entries) {}

  /// Nothing unless it is a regular file.
  [[nodiscard]] std::optional<Entry> find(const std::string& name) const;
  /// The uncompressed rotations, oldest first.
  std::vector<Entry> rotations_of(const std::string& name);
  /// Fails with errno set: to EMLINK, if a zone may have linked to what is not its own.
  [[nodiscard]] Fd open(const Entry& entry) const;

  /// How long to wait before the next look, so that a zone cannot keep us busy listing it. It is
  /// some tens of times what the listing took.
  [[nodiscard]] std::chrono::microseconds rest() const {
    return trust_ == Trust::kZone ? rest_ : std::chrono::microseconds();
  }
  [[nodiscard]] bool is_over_budget() const { return rest_ > std::chrono::seconds(1); }
  /// The follower of `name` has this file open.
  void hold(FileId id, const std::string& name) { holders_.try_emplace(id, name); }
  [[nodiscard]] bool is_held_by_another(FileId id, const std::string& name) const {
    return holders_.contains(id) && holders_.at(id) != name;
  }

 private:
  void read_names();
  std::vector<Entry> list_rotations(const std::string& name);

  int directory_;
  Trust trust_;
  std::size_t most_entries_;
  std::map<FileId, std::string> holders_;
  std::multimap<std::string, std::string> names_;  // of rotations, by their base
  std::optional<std::int64_t> listed_;  // the directory's ctime when it was listed, if settled
  std::chrono::microseconds rest_{};
};

}  // namespace fifomux
