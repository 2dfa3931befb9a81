#include "daemon/control.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "daemon/status.hpp"
#include "daemon/tap_text.hpp"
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
class Control::Client final : public ClientConnection, public Tap {
 public:
  Client(Control& control, Fd socket)
      : ClientConnection(control.loop_, std::move(socket), kTimeout), control_(control) {}
  ~Client() override { on_closed(); }

  using ClientConnection::send;

  [[nodiscard]] bool is_busy() const override { return stream_ != nullptr; }

  void attach_to(Stream& stream, Wants wants) {
    timeout_.stop();
    wants_ = wants;
    stream_ = &stream;
    stream.attach(*this);
    send("ok\n");
  }

  [[nodiscard]] Wants wants() const override { return wants_; }

  void explained(std::string_view text) override {
    if (wants_ == Wants::kExplanations && has_room(1)) send(log::printable(text) + '\n');
  }

  void sent(const ClosedWindow& window) override {
    if (wants_ != Wants::kExplanations) return;
    for_each_point(window, [&](const Point& point, const SeriesName& name) {
      if (point.quantity->is_scalar() && has_room(1)) send(tap_line(window, point, name));
    });
  }

  void previewed(const ClosedWindow& block) override {
    if (wants_ != Wants::kBlocks) return;
    for_each_point(block, [&](const Point& point, const SeriesName& name) {
      const bool is_shown = !point.quantity->of_histogram ||
                            point.quantity->statistic.kind == Statistic::Kind::kHistogram;
      if (is_shown && has_room(0)) send(watch_lines(block, point, name));
    });
  }

  void input_closed() override {
    stream_ = nullptr;
    send("(the input was closed)\n");
    timeout_.set_after(kTimeout);
  }

 private:
  bool has_room(std::size_t lines) {
    if (unsent() > kMostUnsent) {
      left_out_ += lines;
      return false;
    }
    if (left_out_ > 0) {
      send(fmt::format("({} lines left out: they came faster than they were read)\n",
                       std::exchange(left_out_, 0)));
    }
    return true;
  }

  void on_received(std::string_view bytes) override {
    if (asked_) return close();
    request_ += bytes;
    const std::size_t end = request_.find('\n');
    asked_ = end != std::string::npos || request_.size() >= kLongestRequest;
    if (asked_) control_.serve(*this, std::string_view(request_).substr(0, end));
  }

  void on_all_sent() override {
    if (stream_ == nullptr) close();
  }

  void on_closed() override {
    if (stream_ != nullptr) std::exchange(stream_, nullptr)->detach(*this);
  }

  Control& control_;
  std::string request_;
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
      server_(loop, listen_for_control(path_, account), kMostClients,
              [this](Fd socket) { return std::make_unique<Client>(*this, std::move(socket)); }) {}

Control::~Control() { ::unlink(path_.c_str()); }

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
  client.send(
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
    return client.send(error.empty() ? "ok\nthe new configuration is in force\n"
                                     : "error " + log::printable(error) + '\n');
  }
  if (command != "status" && command != "json" && command != "inputs") {
    return client.send("error unknown request\n");
  }
  inputs_.look_for_writers();
  const Status status(inputs_, sinks_, loop_.now());
  client.send(status.healthy() ? "ok\n" : "unhealthy\n");
  client.send(command == "status" ? status.tables()
              : command == "json" ? status.json()
                                  : status.input_rows());
}

}  // namespace fifomux
