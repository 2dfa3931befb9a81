#include <algorithm>
#include <array>
#include <utility>

#include "os/socket.hpp"
#include "os/worker.hpp"
#include "sink/transport.hpp"

namespace fifomux {
namespace {

using namespace std::chrono_literals;

constexpr Duration kDefaultResend = 30s;
// An address that does not answer must leave time for the next one.
constexpr Duration kLongestConnect = 3s;
// A connection that lasted this long was a success, whatever ended it.
constexpr Duration kSteady = 2s;
constexpr Duration kLongestGoodbye = 1s;
constexpr std::size_t kMostPerPump = 4 * kMiB;

/// One connection, made again whenever it ends.
class TcpTransport final : public Transport {
 public:
  TcpTransport(Loop& loop, Outbox& outbox, TcpSettings settings)
      : Transport(outbox),
        loop_(loop),
        settings_(std::move(settings)),
        resolver_(loop),
        watch_(loop, [this](short revents) { on_ready(revents); }),
        timer_(loop, [this] { on_timer(); }) {
    outbox_.set_resend(settings_.resend);
    look_up();
  }

  ~TcpTransport() override {
    if (state_ == State::kConnected) outbox_.hung_up(blocked_);
  }

  void pump() override {
    if (state_ != State::kConnected || blocked_ || !outbox_.has_waiting()) return;
    // The first send() after the peer has gone succeeds, and is lost.
    if (!peer_is_there()) return;
    for (const Outbox::Piece& piece : outbox_.offer(kMostPerPump)) {
      if (!send(piece.text)) return;
    }
    if (is_old()) return say_goodbye();
    watch_.set(socket_.get(), outbox_.can_offer() ? POLLIN | POLLOUT : POLLIN);
  }

 private:
  enum class State : std::uint8_t { kWaiting, kLookingUp, kConnecting, kConnected, kClosing };

  void look_up() {
    state_ = State::kLookingUp;
    timer_.set_after(settings_.timeout);
    resolver_.run([this, endpoint = settings_.endpoint]() -> Worker::Report {
      return [this, found = resolve(endpoint.host, endpoint.port)] {
        addresses_.assign(found.addresses.rbegin(), found.addresses.rend());
        connect_next("cannot resolve the name: " + found.error);
      };
    });
  }

  void connect_next(std::string error) {
    for (watch_.stop(); !addresses_.empty();) {
      socket_ = start_connecting(addresses_.back(), settings_.timeout);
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

  void try_later(std::string error) {
    watch_.stop();
    socket_.reset();
    state_ = State::kWaiting;
    went_down(std::move(error));
    timer_.set_after(back_off());
  }

  void connected() {
    if (const int error = socket_error(socket_.get())) {
      return connect_next("cannot connect: " + error_text(error));
    }
    state_ = State::kConnected;
    connected_at_ = loop_.now();
    blocked_ = false;
    opened_ = false;
    went_up();
    watch_.set(socket_.get(), POLLIN);
    timer_.set(connected_at_ + settings_.max_age);
  }

  void broke(const std::string& error) {
    outbox_.broke(blocked_);
    if (loop_.now() - connected_at_ > kSteady) reset_back_off();
    try_later("connection lost: " + error);
  }

  /// Receivers say nothing, so anything but silence is the end of the connection.
  bool peer_is_there() {
    std::array<char, 4096> ignored;
    const ssize_t size = ::read(socket_.get(), ignored.data(), ignored.size());
    if (size > 0 || (size < 0 && would_block())) return true;
    if (size == 0 && state_ == State::kClosing) {
      renew();
    } else {
      broke(size == 0 ? "the receiver closed it" : error_text());
    }
    return false;
  }

  bool send(std::string_view text) {
    if (!std::exchange(opened_, true) && settings_.preamble != nullptr) {
      const std::string_view preamble = settings_.preamble(text);
      if (!preamble.empty()) ::send(socket_.get(), preamble.data(), preamble.size(), 0);
    }
    const ssize_t size = ::send(socket_.get(), text.data(), text.size(), 0);
    if (size < 0 && !would_block()) {
      broke(error_text());
      return false;
    }
    const auto written = static_cast<std::size_t>(std::max<ssize_t>(size, 0));
    outbox_.wrote(written);
    if (written == text.size()) return true;
    blocked_ = true;
    watch_.set(socket_.get(), POLLIN | POLLOUT);
    timer_.set_after(settings_.timeout);
    return false;
  }

  [[nodiscard]] bool is_old() const { return loop_.now() >= connected_at_ + settings_.max_age; }

  /// A peer that answers our close with its own has read everything.
  void say_goodbye() {
    ::shutdown(socket_.get(), SHUT_WR);
    state_ = State::kClosing;
    watch_.set(socket_.get(), POLLIN);
    timer_.set_after(kLongestGoodbye);
  }

  void renew(bool all_was_read = true) {
    all_was_read ? outbox_.hung_up(false) : outbox_.broke(false);
    watch_.stop();
    socket_.reset();
    reset_back_off();
    look_up();
  }

  void on_ready(short revents) {
    if (state_ == State::kConnecting) return connected();
    if ((revents & ~POLLOUT) != 0 && !peer_is_there()) return;
    if ((revents & POLLOUT) == 0) return;
    blocked_ = false;
    watch_.set(socket_.get(), POLLIN);
    timer_.set(connected_at_ + settings_.max_age);
    pump();
  }

  void on_timer() {
    switch (state_) {
      case State::kWaiting: return look_up();
      case State::kLookingUp: return went_down("the name lookup does not answer");
      case State::kConnecting: return connect_next("cannot connect: timed out");
      case State::kClosing: return renew(false);
      case State::kConnected:
        if (blocked_) {
          return broke("the receiver took nothing for " + duration_text(settings_.timeout));
        }
        return say_goodbye();
    }
  }

  Loop& loop_;
  TcpSettings settings_;
  Worker resolver_;
  std::vector<Address> addresses_;  // still to try, the next one last
  Fd socket_;
  Watch watch_;
  Timer timer_;
  State state_ = State::kWaiting;
  Instant connected_at_;
  bool blocked_ = false;
  bool opened_ = false;
};

Duration parse_resend(const std::string& text) {
  if (!text.empty() && text[0] >= '0' && text[0] <= '9') return parse_duration(text);
  return parse_switch(text) ? kDefaultResend : Duration::zero();
}

}  // namespace

TcpSettings::TcpSettings(SinkUrl& url, std::string_view default_port, bool resend_by_default)
    : endpoint(url.endpoint(default_port)),
      resend(parse_resend(url.take("resend").value_or(resend_by_default ? "true" : "false"))),
      timeout(url.take_duration("timeout", 20s)),
      // Under the five idle minutes after which Wavefront's proxy hangs up.
      max_age(url.take_duration("max_age", 4min)) {}

MakeTransport tcp_transport(TcpSettings settings) {
  return [settings = std::move(settings)](Loop& loop, Outbox& outbox) {
    return std::make_unique<TcpTransport>(loop, outbox, settings);
  };
}

}  // namespace fifomux
