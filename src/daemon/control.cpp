#include "daemon/control.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "daemon/status.hpp"
#include "daemon/tap_text.hpp"
#include "base/text.hpp"
#include "os/access.hpp"

namespace fifomux {
namespace {

constexpr std::size_t kMostClients = 16;
constexpr std::size_t kLongestRequest = 4096;
constexpr std::size_t kMostUnsent = std::size_t{1} << 20;
constexpr std::chrono::seconds kTimeout{10};

Fd listen_for_control(const std::string& path, const std::optional<Account>& account) {
  Fd socket = listen_on_path(path);
  if (socket && (!account || ::lchown(path.c_str(), account->user, account->group) == 0)) {
    return socket;
  }
  throw std::runtime_error(fmt::format(
      "{}: cannot be the control socket: {}", path,
      path_error(path, errno,
                 errno == EADDRINUSE ? "stop the fifomux that has it, or name another path"
                                     : "name another path")));
}

}  // namespace

/// One connection. What a tap's client does not read in time is left out, and it is told so.
class Control::Client final : public Tap {
 public:
  Client(Control& control, Fd socket)
      : control_(control),
        socket_(std::move(socket)),
        watch_(control.loop_,
               [this](short revents) { (revents & POLLOUT) != 0 ? write() : read(); }),
        timer_(control.loop_, [this] { close(); }) {
    watch_.set(socket_.get(), POLLIN);
    timer_.set_after(kTimeout);
  }
  ~Client() override { close(); }

  [[nodiscard]] bool is_over() const { return !socket_; }
  [[nodiscard]] bool is_tapping() const { return stream_ != nullptr; }

  void answer(std::string_view text) {
    unsent_ += text;
    watch_.set(socket_.get(), POLLIN | POLLOUT);
  }

  void attach_to(Stream& stream, Wants wants) {
    timer_.stop();
    wants_ = wants;
    stream_ = &stream;
    stream.attach(*this);
    answer("ok\n");
  }

  [[nodiscard]] Wants wants() const override { return wants_; }

  void explained(std::string_view text) override {
    if (wants_ == Wants::kExplanations && has_room(1)) answer(log::printable(text) + '\n');
  }

  void sent(const ClosedWindow& window) override {
    if (wants_ != Wants::kExplanations) return;
    for_each_point(window, [&](const Point& point, const SeriesName& name) {
      if (point.quantity->is_scalar() && has_room(1)) answer(tap_line(window, point, name));
    });
  }

  void previewed(const ClosedWindow& block) override {
    if (wants_ != Wants::kBlocks) return;
    for_each_point(block, [&](const Point& point, const SeriesName& name) {
      const bool is_shown = !point.quantity->of_histogram ||
                            point.quantity->statistic.kind == Statistic::Kind::kHistogram;
      if (is_shown && has_room(0)) answer(watch_lines(block, point, name));
    });
  }

  void input_closed() override {
    stream_ = nullptr;
    answer("(the input was closed)\n");
    timer_.set_after(kTimeout);
  }

 private:
  bool has_room(std::size_t lines) {
    if (unsent_.size() > kMostUnsent) {
      left_out_ += lines;
      return false;
    }
    if (left_out_ > 0) {
      answer(fmt::format("({} lines left out: they came faster than they were read)\n",
                         std::exchange(left_out_, 0)));
    }
    return true;
  }

  void close() {
    if (stream_ != nullptr) std::exchange(stream_, nullptr)->detach(*this);
    watch_.stop();
    socket_.reset();
  }

  void read() {
    std::array<char, kLongestRequest> bytes;
    const ssize_t size = ::read(socket_.get(), bytes.data(), bytes.size());
    if (size < 0 && would_block()) return;
    if (size <= 0 || asked_) return close();
    request_.append(bytes.data(), static_cast<std::size_t>(size));
    const std::size_t end = request_.find('\n');
    asked_ = end != std::string::npos || request_.size() >= kLongestRequest;
    if (asked_) control_.serve(*this, std::string_view(request_).substr(0, end));
  }

  void write() {
    const ssize_t size = ::send(socket_.get(), unsent_.data(), unsent_.size(), 0);
    if (size < 0 && !would_block()) return close();
    unsent_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    if (!unsent_.empty()) return;
    is_tapping() ? watch_.set(socket_.get(), POLLIN) : close();
  }

  Control& control_;
  Fd socket_;
  Watch watch_;
  Timer timer_;
  std::string request_;
  std::string unsent_;
  Stream* stream_ = nullptr;
  Wants wants_ = Wants::kExplanations;
  std::size_t left_out_ = 0;
  bool asked_ = false;
};

Control::Control(Loop& loop, std::string path, const std::optional<Account>& account,
                 Inputs& inputs, const Sinks& sinks, std::function<std::string()> reload)
    : loop_(loop),
      path_(std::move(path)),
      inputs_(inputs),
      sinks_(sinks),
      reload_(std::move(reload)),
      acceptor_(loop, listen_for_control(path_, account),
                [this](Fd socket) { admit(std::move(socket)); }) {}

Control::~Control() { ::unlink(path_.c_str()); }

void Control::admit(Fd socket) {
  clients_.remove_if(std::mem_fn(&Client::is_over));
  if (clients_.size() >= kMostClients) {
    // The oldest gives way, so that dead clients cannot lock a health check out.
    const auto idle = std::ranges::find_if_not(clients_, &Client::is_tapping);
    clients_.erase(idle != clients_.end() ? idle : clients_.begin());
  }
  clients_.push_back(std::make_unique<Client>(*this, std::move(socket)));
}

void Control::attach(Client& client, std::string_view name, Tap::Wants wants) {
  std::vector<NamedStream> found = inputs_.streams();
  const auto is_named = [&](const NamedStream& input) {
    return log::printable(input.name) == name || input.name == name ||
           input.stream->pipeline().path() == name;
  };
  if (const auto exact = std::ranges::find_if(found, is_named); exact != found.end()) {
    return client.attach_to(*exact->stream, wants);
  }
  std::erase_if(found, [&](const NamedStream& input) {
    return input.stream->pipeline().origin().path != name;
  });
  if (found.size() == 1) return client.attach_to(*found.front().stream, wants);
  client.answer(
      log::printable(
          found.empty()
              ? fmt::format("error there is no input \"{}\"; fifomuxctl status lists them", name)
              : fmt::format("error several zones have it; name one, as in {}",
                            found.front().name)) +
      '\n');
}

void Control::serve(Client& client, std::string_view request) {
  const std::string_view command = take_until(request, ' ');
  if (command == "tap") return attach(client, request, Tap::Wants::kExplanations);
  if (command == "watch") return attach(client, request, Tap::Wants::kBlocks);
  if (command == "reload") {
    const std::string error = reload_();
    return client.answer(error.empty() ? "ok\nthe new configuration is in force\n"
                                       : "error " + log::printable(error) + '\n');
  }
  if (command != "status" && command != "json" && command != "inputs") {
    return client.answer("error unknown request\n");
  }
  inputs_.look_for_writers();
  const Status status(inputs_, sinks_, loop_.now());
  client.answer(status.healthy() ? "ok\n" : "unhealthy\n");
  client.answer(command == "status" ? status.tables()
                : command == "json" ? status.json()
                                    : status.input_rows());
}

}  // namespace fifomux
