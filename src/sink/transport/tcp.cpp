#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "os/socket.hpp"
#include "os/worker.hpp"
#include "sink/transport/tcp_stream.hpp"
#include "sink/transport/transport.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

// An address that does not answer must leave time for the next one.
constexpr Duration kLongestConnect = 3s;
// A connection that lasted this long was a success, whatever ended it.
constexpr Duration kSteady = 2s;
constexpr Duration kLongestClose = 1s;
// poll() reports neither an acknowledgement nor a little room in the kernel, so a timer checks.
constexpr Duration kSoonestCheck = 10ms;
constexpr Duration kLatestCheck = 200ms;
constexpr Bytes kOfferedAtOnce = 64 * kKiB;
constexpr int kMostOffersPerPump = 32;

/// One connection, made again whenever it ends. A peer that is alive is waited for, however slow:
/// carbon stops reading as a matter of course when its cache is full.
class TcpTransport final : public Transport {
 public:
  TcpTransport(Loop& loop, Queue& queue, Ledger& ledger)
      : Transport(loop, queue, ledger),
        resolver_(loop),
        watch_(loop, [this](short revents) { on_ready(revents); }),
        timer_(loop, [this] { on_timer(); }) {}

  void configure(const SinkPlan& plan) override {
    settings_ = std::get<TcpSettings>(plan.way);
    queue_.set_resend(settings_.resend);
    if (state_ == State::kConnected) timer_.set(loop_.now());
  }

  void pump() override {
    if (state_ == State::kOff) return look_up();
    const bool has_more = queue_.has_unoffered() && !is_old();
    if (state_ == State::kConnected && has_more && !stream_->has_unwritten()) write();
  }

  void hang_up(Unsent unsent) override {
    if (state_ >= State::kConnected) close_stream(unsent);
    timer_.stop();
    close_socket();
    state_ = State::kOff;
  }

  [[nodiscard]] bool has_live_peer() const override {
    return state_ >= State::kConnected || link_.state == Link::State::kUp;
  }

 private:
  enum class State : std::uint8_t {
    kOff,
    kWaiting,
    kLookingUp,
    kConnecting,
    kConnected,
    kClosing,
  };

  void look_up() {
    state_ = State::kLookingUp;
    timer_.set_after(settings_.timeout);
    resolver_.run([this, endpoint = settings_.endpoint]() -> Worker::Report {
      return [this, found = resolve(endpoint.host, endpoint.port)] {
        if (state_ != State::kLookingUp) return;
        addresses_.assign(found.addresses.rbegin(), found.addresses.rend());
        connect_next("cannot resolve the name: " + found.error);
      };
    });
  }

  void connect_next(std::string error) {
    for (watch_.stop(); !addresses_.empty();) {
      socket_ = start_connecting(addresses_.back());
      addresses_.pop_back();
      if (socket_) {
        state_ = State::kConnecting;
        watch_.set(socket_.get(), POLLOUT);
        return timer_.set_after(addresses_.empty() ? settings_.timeout : kLongestConnect);
      }
      error = "cannot connect: " + error_text();
    }
    try_later(std::move(error));
  }

  void close_socket() {
    watch_.stop();
    socket_.reset();
  }

  void try_later(std::string error) {
    queue_.repeat_history(loop_.now());
    close_socket();
    state_ = State::kWaiting;
    went_down(std::move(error));
    timer_.set_after(back_off());
  }

  void connected() {
    if (const int error = socket_error(socket_.get())) {
      return connect_next("cannot connect: " + error_text(error));
    }
    state_ = State::kConnected;
    connected_at_ = last_progress_ = loop_.now();
    stream_.emplace(socket_.get(), queue_, settings_.prefix);
    went_up();
    // Even with a tiny max_age, a new connection must send what has been waiting.
    write(Offers::kEvenIfOld);
  }

  [[nodiscard]] bool resends() const { return settings_.resend != Duration::zero(); }
  [[nodiscard]] bool is_old() const { return loop_.now() >= connected_at_ + settings_.max_age; }

  void end_stream(RecordNumber maybe_sent) {
    queue_.take_back(maybe_sent);
    stream_.reset();
  }

  void on_broken(const std::string& error) {
    const RecordNumber maybe_sent = stream_->abort(loop_.now());
    if (!resends() && maybe_sent > queue_.settled()) {
      queue_.settle(maybe_sent, Drop::kUnconfirmed, queue_.last_progress());
    }
    end_stream(maybe_sent);
    if (loop_.now() - connected_at_ > kSteady) reset_back_off();
    try_later("connection lost: " + error);
  }

  /// Ends a connection that has not broken. The kernel goes on sending what it has, and a peer that
  /// has not stalled is trusted to read that.
  void close_stream(Unsent unsent) {
    stream_->settle_acknowledged(loop_.now());
    if (unsent == Unsent::kLost && state_ == State::kConnected) stream_->fill_kernel();
    const RecordNumber written = stream_->leave_to_kernel();
    const bool repeats =
        resends() && unsent == Unsent::kKept && link_.state == Link::State::kStalled;
    if (!repeats && written > queue_.settled()) {
      const std::uint64_t before = ledger_.sent();
      queue_.settle(written, std::nullopt, loop_.now());
      ledger_.left_to_kernel(ledger_.sent() - before);
    }
    end_stream(written);
    repeats ? queue_.repeat_history(loop_.now()) : queue_.forget_history();
  }

  /// Receivers send no replies, so we read only to notice that the connection has ended.
  bool peer_is_there() {
    std::array<char, 4096> ignored;
    const ssize_t size = ::read(socket_.get(), ignored.data(), ignored.size());
    if (size > 0 || (size < 0 && would_block())) return true;
    if (size == 0 && state_ == State::kClosing) {
      // A peer that answers our close with its own has read everything.
      queue_.forget_history();
      reconnect();
    } else {
      on_broken(size == 0 ? "the receiver closed it" : error_text());
    }
    return false;
  }

  enum class Offers : bool { kUnlessOld, kEvenIfOld };

  void write(Offers offers = Offers::kUnlessOld) {
    // The first send() after the peer has gone succeeds, and is lost.
    if (!peer_is_there()) return;
    if (stream_->is_idle()) last_progress_ = loop_.now();
    bool has_more = offers == Offers::kEvenIfOld || !is_old();
    for (int count = 0; count < kMostOffersPerPump; ++count) {
      if (has_more && !stream_->has_unwritten()) has_more = stream_->take_offer(kOfferedAtOnce);
      if (!stream_->has_unwritten()) break;
      if (!stream_->write()) return on_broken(error_text());
      if (stream_->has_unwritten()) break;
    }
    if (stream_->settle_acknowledged(loop_.now())) {
      last_progress_ = loop_.now();
      went_up();
    }
    watch_.set(socket_.get(), has_more || stream_->has_unwritten() ? POLLIN | POLLOUT : POLLIN);
    const auto silence = std::chrono::ceil<Duration>(loop_.now() - last_progress_);
    timer_.set_no_later_than(stream_->is_idle()
                                 ? connected_at_ + settings_.max_age
                                 : loop_.now() + std::clamp(silence, kSoonestCheck, kLatestCheck));
  }

  void check_peer() {
    write();
    if (state_ != State::kConnected) return;
    if (stream_->is_idle()) return is_old() ? half_close() : void();
    const auto silence = loop_.now() - last_progress_;
    if (silence < settings_.timeout) return;
    if (has_fallen_silent(socket_.get(), settings_.timeout)) {
      return on_broken("the receiver's host has not answered for " +
                       duration_text(settings_.timeout));
    }
    stalled(settings_.timeout);
    // It may be stuck for good, and its name may now resolve to another host.
    if (resends() && silence >= settings_.max_age && !stream_->has_unrepeatable()) {
      close_stream(Unsent::kKept);
      try_later("connection given up: the receiver took nothing for " +
                duration_text(std::max(settings_.max_age, settings_.timeout)));
    }
  }

  void half_close() {
    ::shutdown(socket_.get(), SHUT_WR);
    state_ = State::kClosing;
    watch_.set(socket_.get(), POLLIN);
    timer_.set_after(kLongestClose);
  }

  void reconnect() {
    stream_.reset();
    close_socket();
    reset_back_off();
    look_up();
  }

  void on_ready(short revents) {
    if (state_ == State::kConnecting) return connected();
    if ((revents & POLLOUT) != 0) return write();
    peer_is_there();
  }

  void on_timer() {
    switch (state_) {
      case State::kOff: return;
      case State::kWaiting: return look_up();
      case State::kLookingUp: return went_down("the name lookup does not answer");
      case State::kConnecting: return connect_next("cannot connect: timed out");
      case State::kConnected: return check_peer();
      // The peer's kernel has everything. The history stays, in case the peer dies before it has
      // read that.
      case State::kClosing: return reconnect();
    }
  }

  TcpSettings settings_;
  Worker resolver_;
  std::vector<Address> addresses_;  // still to try, the next one last
  Fd socket_;
  std::optional<TcpStream> stream_;  // while connected or closing
  Watch watch_;
  Timer timer_;
  State state_ = State::kOff;
  Instant connected_at_;
  Instant last_progress_;  // when the peer last took anything, or had nothing to take
};

}  // namespace

std::unique_ptr<Transport> tcp_transport(Loop& loop, Queue& queue, Ledger& ledger) {
  return std::make_unique<TcpTransport>(loop, queue, ledger);
}

}  // namespace fifomux
