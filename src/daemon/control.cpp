#include "daemon/control.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "daemon/status.hpp"
#include "os/access.hpp"
#include "sink/encode/line_format.hpp"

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

std::string tap_line(const ClosedWindow& window, const Point& point, const SeriesName& name) {
  const auto catalog = window.catalog();
  const Origin& origin = catalog->origin();
  std::string line = fmt::format(
      "point: {}{} {} {} source={}", with_path(name_head(origin, catalog->aggregation()), name),
      point.suffix(), point.value.text(), time_text(window.time()), origin.source);
  for_each_tag(*catalog, name, [&](std::string_view tag, std::string_view value) {
    line += fmt::format(" {}=\"{}\"", tag, value);
  });
  return log::printable(line) + '\n';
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

  void attach_to(Stream& stream) {
    timeout_.stop();
    stream_ = &stream;
    stream.attach(*this);
    send("ok\n");
  }

  void explained(std::string_view text) override {
    if (has_room()) send(log::printable(text) + '\n');
  }

  void sent(const ClosedWindow& window) override {
    std::vector<Point> points;
    SeriesName name;
    for (std::size_t index = 0; index < window.series().size(); ++index) {
      points.clear();
      window.make_points(index, 1, points, SIZE_MAX);
      window.catalog()->describe(window.series()[index], name);
      for (const Point& point : points) {
        if (point.quantity->is_scalar() && has_room()) send(tap_line(window, point, name));
      }
    }
  }

  void input_closed() override {
    stream_ = nullptr;
    send("(the input was closed)\n");
    timeout_.set_after(kTimeout);
  }

 private:
  bool has_room() {
    if (unsent() > kMostUnsent) {
      ++left_out_;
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

/// If there is none, it tells the client so.
Stream* Control::find_input(Client& client, std::string_view name) {
  std::vector<NamedStream> found = inputs_.streams();
  const auto is_named = [&](const NamedStream& input) {
    return log::printable(input.name) == name || input.name == name ||
           input.stream->pipeline().path() == name;
  };
  if (const auto exact = std::ranges::find_if(found, is_named); exact != found.end()) {
    return exact->stream;
  }
  std::erase_if(found, [&](const NamedStream& input) {
    return input.stream->pipeline().origin().path != name;
  });
  if (found.size() == 1) return found.front().stream;
  client.send(
      log::printable(
          found.empty()
              ? fmt::format("error there is no input \"{}\"; fifomuxctl status lists them", name)
              : fmt::format("error several zones have it; name one, as in {}",
                            found.front().name)) +
      '\n');
  return nullptr;
}

void Control::send_history(Client& client, std::string_view request) {
  HistoryCursor from;
  from.segment = parse_int64(take_until(request, ' ')).value_or(0);
  from.offset = static_cast<std::size_t>(parse_int64(take_until(request, ' ')).value_or(0));
  Stream* stream = find_input(client, request);
  if (stream == nullptr) return;
  auto piece = stream->pipeline().read_history(from, loop_.moment());
  if (!piece) {
    return client.send(
        "error the daemon keeps no history; set history to a duration, such as 15m\n");
  }
  Archive archive;
  archive(*piece);
  client.send("ok\n" + archive.take());
}

void Control::serve(Client& client, std::string_view request) {
  const std::string_view command = take_until(request, ' ');
  if (command == "tap") {
    Stream* stream = find_input(client, request);
    return stream != nullptr ? client.attach_to(*stream) : void();
  }
  if (command == "history") return send_history(client, request);
  if (command == "reload") {
    const std::string error = reload_();
    return client.send(error.empty() ? "ok\nthe new configuration is in force\n"
                                     : "error " + log::printable(error) + '\n');
  }
  if (command != "status" && command != "json" && command != "inputs") {
    return client.send("error unknown request; use the fifomuxctl of the daemon's own release\n");
  }
  inputs_.look_for_writers();
  const Status status(inputs_, sinks_, loop_.now());
  client.send(status.healthy() ? "ok\n" : "unhealthy\n");
  client.send(command == "status" ? status.tables()
              : command == "json" ? status.json()
                                  : status.input_rows());
}

}  // namespace fifomux
