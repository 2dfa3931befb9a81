#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "daemon/inputs/admission.hpp"
#include "daemon/inputs/context.hpp"
#include "daemon/inputs/stream.hpp"
#include "input/reader.hpp"

namespace fifomux {

/// The inputs that end: files, pipes and standard input.
class FileInputs {
 public:
  /// Opens them all. Throws SettingError.
  explicit FileInputs(InputContext& context);

  /// Applies a reload. A new file that cannot be opened only gets a warning.
  void reconfigure();
  void close_ended();
  /// Pauses the reading while the sinks are congested.
  void keep_pace_with_sinks();
  void close_streams();
  void clear() { files_.clear(); }

  /// Enters the files' claims, which come before those of any FIFO.
  void claim(admission::Round& round) const;
  [[nodiscard]] bool all_ended() const;
  /// Some file could not be read to its end, or was not sent.
  [[nodiscard]] bool any_failed() const;
  void append_streams(std::vector<NamedStream>& streams) const;

 private:
  struct File {
    std::string entry;
    std::string claim_key;
    std::unique_ptr<Stream> stream;
    std::unique_ptr<FileReader> reader;
  };

  void open(const InputEntry& entry, admission::Round& round);
  void admit(File& file, const InputEntry& entry, admission::Round& round);

  InputContext& context_;
  std::list<File> files_;
};

}  // namespace fifomux
