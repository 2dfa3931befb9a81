#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "daemon/sinks/sinks.hpp"
#include "input/reader.hpp"
#include "metric/point.hpp"
#include "pipeline/pipeline.hpp"
#include "state/store.hpp"
#include "state/taken_notes.hpp"

namespace fifomux {

/// How fifomuxctl looks on while an input is read.
class Tap {
 public:
  virtual ~Tap() = default;

  virtual void explained(std::string_view text) = 0;
  virtual void sent(const ClosedWindow& window) = 0;
  /// The input is gone, and must not be detached from.
  virtual void input_closed() = 0;
};

/// Connects one input's pipeline to the world: to the loop's clock and a timer, and to the sinks,
/// the log and any taps. See Pipeline for what its methods mean.
class Stream final : public ByteReceiver, private PipelineOutput {
 public:
  /// What all streams have in common.
  struct Shared {
    Loop& loop;
    Sinks& sinks;
    const Store& store;
    TakenNotes taken{store, loop.this_second()};
    ParseScratch scratch;
    Instant put_off_until = Instant::max();  // when a window that was left in the store can be sent
  };

  Stream(Shared& shared, Pipeline::Identity identity, PipelineSettings settings);
  ~Stream() override;

  void configure(PipelineSettings settings);
  void refuse(std::string reason) { pipeline_.refuse(std::move(reason), now()); }
  std::size_t receive(std::string_view bytes, Instant until) override;
  void writer_seen() override { pipeline_.writer_seen(now()); }
  void end_of_writer() override;
  void advance();
  void set_held_up(bool held_up) override;
  /// Sends the open windows, or leaves them in the store if they are put off.
  void close();

  bool take_over(std::string_view saved, bool has_backlog);
  /// Sends the open windows, and returns the rest of the state, for a successor that may not come.
  std::string flush_and_leave(Moment time);
  /// The same into the store. Returns whether it could.
  bool leave_note(Note::Kind kind, std::string_view key, Moment time);
  /// Loads a saved state and sends its open windows, as if its stream had closed when it was saved.
  /// If it `may_wait`, those that are put off go back into the store.
  void close_saved(std::string_view saved, bool may_wait);
  /// Takes over the open windows that close() could not send, if there are any.
  bool resume_put_off(bool has_backlog);

  void attach(Tap& tap);
  void detach(Tap& tap);

  /// A call made on it directly leaves the timer as it is.
  [[nodiscard]] Pipeline& pipeline() { return pipeline_; }
  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_; }

 private:
  void send(std::shared_ptr<const ClosedWindow> window, Audience audience) override;
  void log(log::Level level, std::string_view message) override;
  void explained(const Line& line, std::string_view meaning) override;
  void described(std::string_view yaml) override;

  [[nodiscard]] Moment now() const { return shared_.loop.moment(); }
  void leave_if_put_off();
  void set_timer();

  Shared& shared_;
  std::vector<Tap*> taps_;
  Pipeline pipeline_;
  Timer timer_;
};

/// Takes the state of a window that was put off, if it was meant for one of these `receivers`.
std::optional<std::string> take_put_off(const Store& store, std::string_view key,
                                        const std::vector<std::string>& receivers);

/// An open input, as fifomuxctl and the self-metrics know it.
struct NamedStream {
  static NamedStream of(Stream& stream, const std::string& zone) {
    const std::string& path = stream.pipeline().origin().path;
    return {zone.empty() ? path : zone + '/' + path, zone, &stream};
  }

  std::string name;  // "zone/path", or the path alone on the host
  std::string zone;
  Stream* stream;
};

}  // namespace fifomux
