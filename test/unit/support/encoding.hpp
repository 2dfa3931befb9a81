#pragma once

#include "sink/encode/line_encoder.hpp"
#include "sink/encode/line_format.hpp"
#include "sink/window_queue.hpp"
#include "unit/support/driver.hpp"

namespace fifomux::test {

/// An input joined to an encoder.
class Encoding final : private RecordReceiver {
 public:
  explicit Encoding(const std::string& yaml,
                    std::unique_ptr<LineFormat> format = wavefront_format())
      : input(yaml), encoder(std::move(format), *this, ledger) {
    input.windows = &closed_;
  }

  Encoding& tick(std::string_view text) {
    input.tick(text);
    for (auto& window : std::exchange(closed_, {})) {
      queue.push(std::move(window), WindowQueue::Points::kSend);
    }
    return *this;
  }

  /// The records of one step, with T for their time, and marked if they must not be repeated.
  Strings step_whole() {
    queue.step();
    Strings found;
    for (Records::Index index = 0; index < records_.count(); ++index) {
      std::string& record = found.emplace_back(records_.bytes(index, index + 1));
      if (const std::size_t time = record.find("18000"); time != std::string::npos) {
        record.replace(time, 10, "T");
      }
      if (records_.run_of(index).kind.repeat == Repeat::kNever) record += "once";
    }
    records_.clear();
    return found;
  }

  /// The same, each up to its time.
  Strings step() {
    Strings lines = step_whole();
    for (std::string& line : lines) line.resize(line.rfind(" T"));
    return lines;
  }

  Strings records() { return all(&Encoding::step_whole); }
  Strings lines() { return all(&Encoding::step); }

 private:
  Records& tail() override { return records_; }
  void commit() override {}

  Strings all(Strings (Encoding::*next)()) {
    Strings found;
    while (!queue.empty()) std::ranges::move((this->*next)(), std::back_inserter(found));
    return found;
  }

  Records records_;
  Windows closed_;

 public:
  Ledger ledger{"test"};
  Driver input;
  LineEncoder encoder;
  WindowQueue queue{encoder, ledger};
};

}  // namespace fifomux::test
