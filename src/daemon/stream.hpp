#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "aggregate/aggregator.hpp"
#include "config/resolve.hpp"
#include "daemon/input_health.hpp"
#include "daemon/sinks.hpp"
#include "daemon/tap.hpp"
#include "daemon/zone.hpp"
#include "input/reader.hpp"
#include "parse/parser.hpp"

namespace fifomux {

/// One input's way from bytes to points: its parser, its aggregator, and the clock for both.
class Stream final : public ByteReceiver, private ParseReport, private WindowReceiver {
 public:
  enum class Kind : std::uint8_t {
    kFifo,
    kPipe,  // ends, but is written as time goes by
    kFile,
  };

  /// `path` is how the log speaks of it. `zone` is none on the host.
  Stream(Loop& loop, Sinks& sinks, Kind kind, std::string path, std::shared_ptr<Zone> zone);
  ~Stream() override;

  /// Comes before any bytes, and again on a reload. If the settings differ, the open windows are
  /// sent. With a `refusal`, which says why, bytes are read and discarded.
  void configure(ResolvedInput settings, std::string refusal = {});
  void refuse(std::string refusal);

  void receive(std::string_view bytes) override;
  void end_of_writer() override;

  /// Goes on where an earlier reader stopped: with the start of a line, or if that is not known,
  /// from the next newline.
  void resume(const std::optional<std::string>& unfinished_line);
  /// Bytes were waiting before we came.
  void joined_midway() { aggregator_->joined_midway(); }
  /// While the reading is held up, silence means nothing.
  void set_held_up(bool held_up);
  /// Ends the open blocks, and gives up what resume() needs.
  std::optional<std::string> take_unfinished_line();
  void count_line_lost_in_crash();
  /// The daemon is about to stop, and its last window is to take in all that comes until then.
  void hold_open() { aggregator_->hold_open(); }
  /// Sends everything, for good.
  void close();

  /// Does what the time of day calls for. Its own timer covers all but the forgetting of series.
  void tend();

  void attach(Tap& tap);
  void detach(Tap& tap);

  [[nodiscard]] bool inside_entry() const { return parser_->inside_entry(); }
  [[nodiscard]] Duration interval() const { return window_.interval; }
  [[nodiscard]] const Origin& origin() const { return aggregator_->origin(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  [[nodiscard]] const InputHealth& health() const { return health_; }
  [[nodiscard]] Format format() const { return parser_->format(); }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t rows() const { return earlier_rows_ + aggregator_->row_count(); }
  [[nodiscard]] std::uint64_t blocks() const {
    return earlier_blocks_ + aggregator_->block_count();
  }
  [[nodiscard]] std::size_t series() const { return aggregator_->series_count(); }
  [[nodiscard]] double rows_per_second() const;
  /// When the last block came, or if none has, when the input was opened.
  [[nodiscard]] Instant last_block() const { return last_block_; }

 private:
  struct Mark {
    Instant time;
    std::uint64_t rows = 0;
  };

  void skipped(const Line& line, Skip why) override;
  void tracer_said(const Line& line, const Diagnostic& diagnostic) override;
  void time_printed(const TimeLine& time) override;
  void blocks_need_names() override { health_.blocks_need_names(); }
  void explained(const Line& line, std::string_view meaning) override;
  void send(const Batch& batch) override;
  void note(Note note, std::uint64_t count) override;

  [[nodiscard]] Moment now() const;
  void advance();
  void discard(std::string_view bytes, std::string_view why);
  void settle();

  void after_work();
  void taps_changed();

  Loop& loop_;
  Sinks& sinks_;
  Kind kind_;
  std::string path_;
  std::shared_ptr<Zone> zone_;
  InputHealth health_;

  std::uint64_t settings_hash_ = 0;
  WindowSettings window_;
  Duration settle_{};
  bool explain_to_log_ = false;
  bool counts_lines_ = false;
  std::string refusal_;

  BlockTee tee_;
  std::unique_ptr<Aggregator> aggregator_;
  std::unique_ptr<Preview> preview_;
  std::unique_ptr<Parser> parser_;
  std::vector<Tap*> taps_;
  Timer timer_;

  Instant last_bytes_;
  std::optional<Instant> unsettled_since_;
  bool held_up_ = false;
  bool closed_ = false;

  std::uint64_t bytes_ = 0;
  std::uint64_t earlier_rows_ = 0;  // by the aggregators before a reload
  std::uint64_t earlier_blocks_ = 0;
  std::uint64_t blocks_seen_ = 0;
  Instant last_block_;
  std::array<Mark, 2> marks_;  // the older first
};

}  // namespace fifomux
