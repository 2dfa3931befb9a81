#include <memory>
#include <mutex>
#include <utility>

#include "os/fd.hpp"
#include "os/worker.hpp"
#include "sink/transport/transport.hpp"

namespace fifomux {
namespace {

/// Standard output is shared with other processes, so it cannot be made non-blocking, and it may
/// be a terminal or a disk, on which that would not help. A thread writes to it instead.
class StdoutTransport final : public Transport {
 public:
  StdoutTransport(Loop& loop, Queue& queue, Ledger& ledger)
      : Transport(loop, queue, ledger), writer_(loop) {
    link_.state = Link::State::kUp;
  }

  void pump() override {
    // One turn of the loop can make a lot of output. So if the last write is done, find that out
    // now and not in the next turn.
    if (!writer_.idle()) writer_.collect();
    if (link_.state == Link::State::kClosed) return queue_.drop(0, UINT64_MAX, Drop::kClosed);
    if (!writer_.idle()) return;
    std::vector<Slice> slices = queue_.offer(kMostAtOnce);
    if (slices.empty()) return;
    writer_.run([this, slices = std::move(slices)]() -> Worker::Report {
      RecordNumber written = 0;
      int error = 0;
      const auto start = std::chrono::steady_clock::now();
      for (auto slice = slices.begin(); slice != slices.end(); ++slice) {
        Slice joined = *slice;
        while (slice + 1 != slices.end() && slice[1].records == joined.records) {
          joined.end = (++slice)->end;
        }
        // Two sinks may share stdout, and their lines must not mix.
        static auto* const stdout_mutex = new std::mutex;
        const std::lock_guard lock(*stdout_mutex);
        if (!write_all(STDOUT_FILENO, joined.bytes())) {
          error = errno;
          break;
        }
        written = joined.end_number();
        // A slow reader must be seen to make progress.
        if (std::chrono::steady_clock::now() - start > kReportEvery) break;
      }
      return [this, written, error] { finished(written, error); };
    });
  }

  /// A write that is under way cannot be cancelled.
  void hang_up(Unsent /*unsent*/) override {}

 private:
  static constexpr Bytes kMostAtOnce = 32 * kMiB;
  static constexpr Duration kReportEvery{100};

  void finished(RecordNumber written, int error) {
    if (written != 0) queue_.settle(written, std::nullopt, loop_.now());
    queue_.take_back();
    if (error == 0) return went_up();
    // A disk may get room again. A pipe does not get its reader back.
    const std::string text = "cannot write: " + error_text(error);
    if (link_.error != text) log::error("{}: {}", ledger_.name(), text);
    link_ = {error == EPIPE ? Link::State::kClosed : Link::State::kDown, text};
    queue_.drop(0, UINT64_MAX, Drop::kClosed);
  }

  Worker writer_;
};

}  // namespace

std::unique_ptr<Transport> stdout_transport(Loop& loop, Queue& queue, Ledger& ledger) {
  return std::make_unique<StdoutTransport>(loop, queue, ledger);
}

}  // namespace fifomux
