#include <mutex>

#include "os/fd.hpp"
#include "os/worker.hpp"
#include "sink/transport.hpp"

namespace fifomux {
namespace {

/// Standard output is shared with other processes, so it cannot be made non-blocking, and it may
/// be a terminal or a disk, on which that would not help. A thread writes to it instead.
class StdoutTransport final : public Transport {
 public:
  StdoutTransport(Loop& loop, Outbox& outbox) : Transport(outbox), writer_(loop) { went_up(); }

  void pump() override {
    // One pass over many busy FIFOs makes more than should pile up.
    if (!writer_.idle()) writer_.collect();
    if (link_.state == Link::State::kClosed) return outbox_.drop_all(Drop::kClosed);
    if (!writer_.idle()) return;
    std::vector<Outbox::Piece> pieces = outbox_.offer(kMostAtOnce);
    if (pieces.empty()) return;
    writer_.run([this, pieces = std::move(pieces)]() -> Worker::Report {
      std::size_t written = 0;
      int error = 0;
      const auto start = std::chrono::steady_clock::now();
      for (const Outbox::Piece& piece : pieces) {
        // Two sinks may share stdout, and their lines must not mix.
        static auto* const turn = new std::mutex;
        const std::lock_guard lock(*turn);
        if (!write_all(STDOUT_FILENO, piece.text)) {
          error = errno;
          break;
        }
        written += piece.text.size();
        // A slow reader must be seen to make progress.
        if (std::chrono::steady_clock::now() - start > kReportEvery) break;
      }
      return [this, written, error] { finished(written, error); };
    });
  }

 private:
  static constexpr std::size_t kMostAtOnce = 32 * kMiB;
  static constexpr Duration kReportEvery{100};

  void finished(std::size_t written, int error) {
    outbox_.wrote(written);
    if (error == 0) return went_up();
    // A disk may get room again. A pipe does not get its reader back.
    const std::string text = "cannot write: " + error_text(error);
    if (link_.last_error != text) log::error("{}: {}", outbox_.ledger().name(), text);
    link_ = {error == EPIPE ? Link::State::kClosed : Link::State::kDown, text};
    outbox_.drop_all(Drop::kClosed);
  }

  Worker writer_;
};

}  // namespace

MakeTransport stdout_transport() {
  return [](Loop& loop, Outbox& outbox) { return std::make_unique<StdoutTransport>(loop, outbox); };
}

}  // namespace fifomux
