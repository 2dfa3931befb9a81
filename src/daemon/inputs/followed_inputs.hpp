#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "daemon/inputs/admission.hpp"
#include "daemon/inputs/context.hpp"
#include "daemon/inputs/followed_directory.hpp"
#include "daemon/inputs/input_paths.hpp"
#include "daemon/inputs/stream.hpp"

namespace fifomux {

/// The regular files that scans have found. Decides which are followed, and from where.
class FollowedInputs {
 public:
  /// `changed` asks for a reconcile().
  FollowedInputs(InputContext& context, std::function<void()> changed);

  /// The configuration has changed, which takes effect at the next reconcile().
  void reconfigure();
  /// Comes after all other inputs in the pass.
  void reconcile(const Listings& listings, InputPass& pass);
  void close_streams();
  void clear() { directories_.clear(); }

  void append_streams(std::vector<NamedStream>& streams) const;

 private:
  /// What a file's settings say, which is kept so that they are resolved only once.
  struct Known {
    std::string entry;
    admission::Claim claim;
    bool follows = false;
    bool is_resolved = false;
    bool was_not_followed = false;
  };
  struct Directory {
    std::shared_ptr<const Listing> listing;
    std::map<std::string, Known> files;
    std::optional<FollowedDirectory> followed;
    bool is_listed = false;
    /// The files that have gone, oldest first. They may come back, if a share was only unmounted.
    std::list<std::pair<std::string, FollowPosition>> departed;

    [[nodiscard]] Stream* stream(const std::string& name) const {
      return followed ? followed->stream(name) : nullptr;
    }
  };
  /// Since when an entry's files have been followed, by this daemon or by earlier ones.
  struct Beginning {
    WallTime time;
    bool is_ours;
  };

  void start_following();
  void reconcile(Directory& directory, InputPass& pass);
  bool admit(Directory& directory, const std::string& name, const Listing::File* listed,
             admission::Round& round, std::set<std::string>& problems);
  void stop_following(Directory& directory, const std::string& name, bool has_gone);
  void follow(Directory& directory, const Listing::File& file, const InputEntry& entry);
  [[nodiscard]] FollowPosition first_position(const Directory& directory, const Listing::File& file,
                                              const InputEntry& entry) const;

  InputContext& context_;
  std::string spool_;
  std::function<void()> changed_;
  std::optional<FollowedDirectory::Shared> shared_;  // once anything may be followed
  std::map<std::string, Beginning> beginnings_;      // by follow_settings_text()
  std::map<std::pair<std::string, std::string>, Directory> directories_;  // by root and path
};

}  // namespace fifomux
