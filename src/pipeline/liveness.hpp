#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/archive.hpp"
#include "metric/mark.hpp"
#include "pipeline/output.hpp"

namespace fifomux {

/// Whether one input has a writer, how its last tracer ended, and whether it still prints. It logs
/// the changes, at a limited rate.
class Liveness {
 public:
  enum class Writer : std::uint8_t {
    kUnknown,  // of a file, which does not tell
    kNone,
    kPresent,
    kRunning,  // a tracer under fifomux-run
    kEnded,    // that tracer has ended, though fifomux-run may still be there
  };

  Liveness(InputLog input_log, Writer writer, Instant now)
      : log_(input_log), writer_(writer), last_block_(now) {}

  // What the reader of a FIFO sees.
  void writer_seen(Instant now);
  void writer_left(Instant now);
  // What the marks say.
  void tracer_seen() { writer_ = Writer::kRunning; }
  void tracer_started(const mark::Start& start, Instant now);
  void tracer_ended(const mark::End& end, Instant now);

  /// The tracer has said, in these words, that it cannot attach a probe or load its program.
  void tracer_complained(std::string_view words);
  /// That answers any complaint, since it may need only one of several probes.
  void note_row();
  void note_block(Instant now);
  /// Zero for never.
  void set_stale_after(Duration time) { stale_after_ = time; }
  /// Logs it if the input has become stale.
  void advance(Instant now);
  [[nodiscard]] Instant deadline() const;

  [[nodiscard]] Writer writer() const { return writer_; }
  [[nodiscard]] bool is_stale(Instant now) const;
  /// It has a writer, as far as is known, and is neither stale nor failing.
  [[nodiscard]] bool is_up(Instant now) const;
  /// Its tracer has failed or complained, and neither it nor another has yet shown that it works.
  [[nodiscard]] bool is_failing(Instant now) const;
  [[nodiscard]] const std::string& complaint() const { return complaint_; }
  /// How the last tracer ended, unless it was only renewed; or nothing.
  [[nodiscard]] std::string last_end() const;
  [[nodiscard]] std::uint64_t failures() const { return failures_.total(); }
  /// When the last block came, or if none has, when the input was opened.
  [[nodiscard]] Instant last_block() const { return last_block_; }

  void persist(Archive& archive, Instant now);

 private:
  [[nodiscard]] bool has_writer() const {
    return writer_ != Writer::kNone && writer_ != Writer::kEnded;
  }
  void begin_trial(Instant now);
  void fail(Instant now);

  InputLog log_;
  Writer writer_;
  bool has_failed_ = false;
  bool has_rows_ = false;      // from this tracer
  bool has_vanished_ = false;  // fifomux-run itself has gone, with no end mark
  bool is_logged_as_failed_ = false;
  bool is_logged_as_stale_ = false;
  std::optional<mark::End> end_;
  std::string complaint_;
  Duration stale_after_{};
  Instant last_block_;
  Instant started_;
  Tally failures_;
  Tally changes_;  // ends that were not failures
  Tally stalls_;
};

}  // namespace fifomux
