#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/input_paths.hpp"
#include "daemon/stream.hpp"
#include "input/discovery.hpp"
#include "input/fifo_reader.hpp"
#include "input/file_reader.hpp"
#include "input/holder.hpp"

namespace fifomux {

/// An open input, as fifomuxctl and the self-metrics know it.
struct NamedStream {
  std::string name;  // "zone/path", or the path alone on the host
  std::string zone;
  Stream* stream;
};

/// All the inputs: keeps the open FIFOs in step with what discovery finds.
class Inputs {
 public:
  /// Opens the files, which may need privileges that FIFOs do not get. Throws SettingError.
  Inputs(Loop& loop, Sinks& sinks, Holder& holder, const Config& config, const InputPaths& paths);

  /// Opens the FIFOs that are there, and starts to look for more.
  void start();
  /// The arguments replace those given before, and must last as long.
  void configure(const Config& config, const InputPaths& paths);

  /// Called after each turn of the loop.
  void tend();
  /// Reads what is in the pipes, sends the open windows, and lets go of everything.
  void close(const std::function<void()>& before_letting_go);

  [[nodiscard]] bool all_ended() const;
  /// After close(): some file could not be read to its end, or was not sent.
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] std::size_t fifo_count() const { return fifos_.size(); }
  [[nodiscard]] std::vector<NamedStream> streams() const;
  /// Some FIFO outside the zones cannot be opened.
  [[nodiscard]] bool host_fifo_unread() const { return host_fifo_unread_; }
  /// What keeps some FIFO from being read now.
  [[nodiscard]] const std::set<std::string>& problems() const { return problems_; }

 private:
  /// One name of a FIFO.
  struct Sighting {
    const Listing* listing;
    const Listing::Fifo* fifo;

    [[nodiscard]] FifoPlace place() const { return {listing->directory, fifo->name, fifo->id}; }
    [[nodiscard]] std::string path() const { return listing->path_of(*fifo); }
    [[nodiscard]] const std::string& entry() const {
      return listing->directory ? listing->root : fifo->name;
    }
  };

  struct Fifo final : ByteReceiver {
    void receive(std::string_view bytes) override { stream->receive(bytes); }
    void end_of_writer() override { stream->end_of_writer(); }

    std::string entry;
    std::string zone;
    std::string claim;  // empty while it is not sent
    std::unique_ptr<Stream> stream;
    std::optional<FifoReader> reader;
  };

  struct File {
    std::string entry;
    std::string claim;
    std::unique_ptr<Stream> stream;
    std::unique_ptr<FileReader> reader;
  };

  /// What one reconcile() has seen so far.
  struct Survey {
    Claims claims;
    std::map<std::string, std::size_t> sent_by_zone;
    std::map<std::string, std::size_t> drained_by_zone;
    std::set<std::string> problems;
    bool out_of_descriptors = false;
    bool retry = false;
    bool host_fifo_unread = false;
  };

  void configure_file(File& file, const InputEntry& entry, Claims& claims);
  void open_file(const InputEntry& entry, Claims& claims);
  void discover(std::shared_ptr<Scanner> scanner);
  void reconcile(bool settings_changed = false);
  void admit(const Sighting& sighting, Survey& survey);
  bool open_fifo(const Sighting& sighting, ResolvedInput settings, const std::string& refusal,
                 Survey& survey);
  std::unique_ptr<Stream> make_stream(const Sighting& sighting);
  void retire(FileId id, Fifo& fifo);
  void tidy();
  void find_successors();
  void silence_predecessors();
  void report(std::set<std::string> problems);

  Loop& loop_;
  Sinks& sinks_;
  Holder& holder_;
  const Config* config_;
  const InputPaths* paths_;
  std::size_t descriptor_limit_;

  Listings listings_;
  bool listings_are_old_ = false;  // from before a reload
  std::unique_ptr<Discovery> discovery_;
  std::map<std::string, std::shared_ptr<Zone>> zones_;
  std::map<FileId, Fifo> fifos_;
  std::vector<FileId> finished_;
  std::vector<std::pair<FileId, FileId>> successors_;  // the removed FIFO, and the new one
  std::list<File> files_;
  std::set<std::string> problems_;
  std::size_t problems_told_ = 0;
  Instant problems_minute_ends_;
  log::Tally untold_problems_;
  bool host_fifo_unread_ = false;
  bool failed_ = false;
  Timer retry_;
  Timer tidy_;
  Watch holder_watch_;
};

inline constexpr const char* kTooManyFifos =
    "its zone has too many FIFOs; remove some, or raise limits.zone_fifos";

/// How many FIFOs can be open under a limit on descriptors, leaving some for sinks and clients.
std::size_t room_for_fifos(std::size_t descriptor_limit);

}  // namespace fifomux
