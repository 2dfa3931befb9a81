#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.hpp"
#include "os/fd.hpp"
#include "os/loop.hpp"
#include "sink/compression.hpp"
#include "sink/scrape/exposition.hpp"
#include "sink/scrape/http_request.hpp"

namespace fifomux {

/// One client's connection. It serves one request, and then closes.
class Scrape {
 public:
  Scrape(Loop& loop, Fd socket, Exposition& exposition, Duration timeout);

  [[nodiscard]] bool is_over() const { return !socket_; }
  [[nodiscard]] bool is_answering() const { return state_ == State::kAnswering; }

 private:
  enum class State : std::uint8_t { kAsking, kAnswering, kAnswered };

  void close();
  void read();
  void answer(const HttpRequest& request);
  void compress_part(std::string& body);
  void add_body(const std::string& body);
  void write();

  Loop& loop_;
  Exposition& exposition_;
  Fd socket_;
  Watch watch_;
  Timer timer_;
  State state_ = State::kAsking;
  std::string request_;
  std::string out_;
  Exposition::Progress progress_;
  std::optional<Gzip> gzip_;
  bool more_ = false;
  bool chunked_ = false;
};

}  // namespace fifomux
