#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metric/point.hpp"
#include "os/file.hpp"

/// Decides which inputs are sent, for the daemon and for --check. No I/O and no clock.
///
/// choose_names() puts the FIFOs in order of priority. The caller passes the files, then those
/// FIFOs, and then the followed files to one Round. Deciding on one at a time keeps the work linear
/// however many opens fail, and only one input's settings need be in memory.
namespace fifomux::admission {

enum class State : std::uint8_t {
  kFile,          // a file or a pipe, which is opened whatever the verdict
  kFollowed,      // a file to follow, which unlike a FIFO need not be read if it is not sent
  kNew,           // a FIFO that is not open
  kUnreadable,    // a new FIFO that has just failed to open
  kSent,          // open and sent, with the same name and settings as before
  kReconfigured,  // open and sent, but its settings may have changed
  kDrained,       // open, and its bytes are discarded so that its writer does not block
  kRenamed,       // open, and found under another name, or again after its removal
  kRemoved,       // open, but no longer found; it stays open until its writer leaves
};

/// One name of a FIFO. Links and overlapping inputs can give it several.
struct Name {
  FileId id;
  std::string path;
};

/// A FIFO as the last decision left it: sent, drained or removed.
struct OpenFifo {
  FileId id;
  State state;
  std::string_view path;
  std::string_view claim_key;  // empty unless it is being sent
};

struct Choice {
  FileId id;
  State state;
  std::optional<std::size_t> name;  // an index into the names; none for a removed FIFO
};

/// Returns each FIFO once, with its current name if it still has that, or else with its first.
/// Removed FIFOs come first and then the sent ones, so that no newcomer can take their place.
std::vector<Choice> choose_names(std::span<const Name> names, std::span<const OpenFifo> open);

/// What an input's settings ask for.
struct Claim {
  /// Two inputs with the same key would send the same series, so only one may be sent.
  std::string key;
  /// Why it may not be sent, if so. For a removed FIFO, why it is already being drained.
  std::string objection;
};

/// `fault` is the settings' own error.
Claim claim_of(const Origin& origin, std::string_view zone, const std::string& fault);

struct Candidate {
  State state;
  std::string_view path;
  std::string_view zone;  // empty on the host
  Claim claim;
};

struct Limits {
  std::size_t sent_per_zone = 0;
  std::size_t drained_per_zone = 1000;
  std::size_t descriptors = 0;  // for FIFOs and their directories; see descriptor_budget()
};

/// How many FIFOs can be open under the process's limit, leaving some for sinks and clients.
/// Where reopening a FIFO does not clear its hang-up, each one also needs a write end.
std::size_t descriptor_budget(std::size_t process_limit, bool reopening_clears_hangup);

enum class Action : std::uint8_t { kSend, kDrain, kLeaveClosed };
enum class Refusal : std::uint8_t { kNone, kObjection, kDuplicate, kZoneFull };
enum class Obstacle : std::uint8_t { kNone, kTooManyDrained, kNoDescriptors, kUnreadable };

struct Verdict {
  Action action = Action::kSend;
  Refusal refusal = Refusal::kNone;     // why it may not be sent, whether open or not
  std::string reason;                   // the refusal in words, with its remedy
  Obstacle obstacle = Obstacle::kNone;  // why it is left closed
  /// Of the refusal. A full zone's names its directory, so that one covers all its FIFOs.
  std::string warning;
};

/// What the candidates so far have taken.
struct Usage {
  struct Counts {
    std::size_t sent = 0;
    std::size_t drained = 0;
  };

  /// The caller starts this at the number of directories and FIFOs that are already open.
  std::size_t descriptors = 0;
  std::map<std::string, std::string, std::less<>> path_by_claim_key;
  std::map<std::string, Counts, std::less<>> by_zone;
};

/// Decides on candidates in turn.
struct Round {
  /// Gives the verdict, and counts what that takes. `open` is called for a new FIFO that is to be
  /// read, and returns whether it could be opened.
  Verdict admit(Candidate candidate, const std::function<bool()>& open = {});

  Limits limits;
  Usage usage;
};

/// A removed FIFO that is still sent, and the new one that has its source and metric path.
struct Replacement {
  FileId removed;
  FileId successor;

  bool operator==(const Replacement&) const = default;
};

std::vector<Replacement> find_replacements(std::span<const OpenFifo> open);

}  // namespace fifomux::admission
