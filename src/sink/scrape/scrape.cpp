#include "sink/scrape/scrape.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace fifomux {
namespace {

// A scrape is written this much at a time, with the FIFOs served in between.
constexpr std::size_t kScrapeStep = 64 * kKiB;

/// Empty if the request is to be served.
std::string_view error_status(const HttpRequest& request) {
  if (request.state == HttpRequest::State::kTooLarge) {
    return "431 Request Header Fields Too Large";
  }
  if (request.state == HttpRequest::State::kMalformed) return "400 Bad Request";
  if (request.method != "GET" && request.method != "HEAD") return "405 Method Not Allowed";
  return request.path == "/metrics" ? "" : "404 Not Found";
}

}  // namespace

Scrape::Scrape(Loop& loop, Fd socket, Exposition& exposition, Duration timeout)
    : loop_(loop),
      exposition_(exposition),
      socket_(std::move(socket)),
      watch_(loop, [this](short) { state_ == State::kAnswering ? write() : read(); }),
      timer_(loop, [this] { close(); }) {
  watch_.set(socket_.get(), POLLIN);
  timer_.set_after(timeout);
}

void Scrape::close() {
  watch_.stop();
  socket_.reset();
}

void Scrape::read() {
  std::array<char, HttpRequest::kMaxSize> bytes;
  const ssize_t size = ::read(socket_.get(), bytes.data(), bytes.size());
  if (size < 0 && would_block()) return;
  if (size <= 0) return close();
  if (state_ == State::kAnswered) return;
  request_.append(bytes.data(), static_cast<std::size_t>(size));
  const HttpRequest request = HttpRequest::parse(request_);
  if (request.state == HttpRequest::State::kIncomplete) return;
  answer(request);
  state_ = State::kAnswering;
  watch_.set(socket_.get(), POLLOUT);
}

void Scrape::answer(const HttpRequest& request) {
  const std::string_view status = error_status(request);
  std::string body = status.empty() ? "" : "GET /metrics is all there is.\n";
  progress_.is_recorded = request.method == "GET";
  more_ = status.empty() && exposition_.write(progress_, kScrapeStep, loop_.now(), body);
  chunked_ = more_ && request.takes_chunks;
  if (status.empty() && request.takes_gzip && Gzip::is_available()) gzip_.emplace();
  compress_part(body);
  out_ = fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: "
      "close\r\n{}{}\r\n",
      status.empty() ? "200 OK" : status, gzip_ ? "Content-Encoding: gzip\r\n" : "",
      chunked_ ? "Transfer-Encoding: chunked\r\n"
      : more_  ? ""
               : fmt::format("Content-Length: {}\r\n", body.size()));
  if (request.method == "HEAD") {
    more_ = false;
  } else {
    add_body(body);
  }
}

void Scrape::compress_part(std::string& body) {
  if (gzip_) body = gzip_->add(body, more_ ? Gzip::Last::kNo : Gzip::Last::kYes);
}

void Scrape::add_body(const std::string& body) {
  if (!chunked_) {
    out_ += body;
    return;
  }
  if (!body.empty()) out_ += fmt::format("{:x}\r\n{}\r\n", body.size(), body);
  if (!more_) out_ += "0\r\n\r\n";
}

void Scrape::write() {
  if (out_.empty()) {
    std::string body;
    more_ = exposition_.write(progress_, kScrapeStep, loop_.now(), body);
    compress_part(body);
    add_body(body);
  }
  const ssize_t size = ::send(socket_.get(), out_.data(), out_.size(), 0);
  if (size < 0 && !would_block()) return close();
  out_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  if (!out_.empty() || more_) return;
  // Closing with some of the request unread would reset the connection, and lose the answer.
  ::shutdown(socket_.get(), SHUT_WR);
  state_ = State::kAnswered;
  watch_.set(socket_.get(), POLLIN);
}

}  // namespace fifomux
