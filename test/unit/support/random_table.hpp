#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "base/words.hpp"

namespace fifomux::test {

/// A few ticks of a table with random columns, widths and style, and the sums that it holds.
class RandomTable {
 public:
  explicit RandomTable(unsigned seed) : random_(seed) {
    choose_columns();
    const bool repeats_header = below(2) == 0;
    if (below(3) == 0) text += "Activity by process," + ending_;
    for (std::size_t tick = 0, ticks = 1 + below(3); tick < ticks; ++tick) {
      if (tick == 0 || repeats_header) {
        print([&](const Column& column) { return cased(column.heading); });
      }
      for (std::size_t rows = 1 + below(12); rows > 0; --rows) {
        print_row(tick);
        if (below(16) == 0) print_bad_row(tick);
      }
      if (below(2) == 0) text += ending_;
    }
    for (const auto& [name, sum] : sums_) expected.push_back(fmt::format("{} {}", name, sum));
    std::ranges::sort(expected);
  }

  std::string text;
  std::vector<std::string> expected;  // sorted
  std::size_t bad_rows = 0;

 private:
  enum class Kind : std::uint8_t { kTime, kPid, kProcess, kLabel, kAmount, kFile };
  struct Column {
    std::string heading;
    Kind kind;
    std::size_t width = 0;
    bool is_flush_right = false;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  template <typename... Texts>
  std::string one_of(Texts... texts) {
    return std::vector<std::string>{texts...}[below(sizeof...(texts))];
  }
  [[nodiscard]] std::string cased(const std::string& heading) const {
    return is_lower_case_ ? lower_case(heading) : heading;
  }

  void choose_columns() {
    columns_ = {{one_of("COMM", "CMD", "PROCESS"), Kind::kProcess, 16},
                {one_of("COUNT", "CALLS"), Kind::kAmount},
                {one_of("BYTES", "WIDGETS"), Kind::kAmount}};
    if (below(2) == 0) columns_.push_back({one_of("PID", "TID"), Kind::kPid});
    if (below(2) == 0) columns_.push_back({one_of("DISK", "TYPE", "FLAVOUR"), Kind::kLabel, 8});
    if (below(2) == 0) columns_.push_back({one_of("READS", "KB"), Kind::kAmount});
    std::shuffle(columns_.begin(), columns_.end(), random_);
    if (below(3) == 0) columns_.insert(columns_.begin(), {"TIME", Kind::kTime, 8});
    if (below(3) == 0) columns_.push_back({one_of("FILE", "ARGS"), Kind::kFile, 1});
    for (Column& column : columns_) {
      column.width =
          std::max(column.width == 0 ? 6 + below(5) : column.width, column.heading.size());
      column.is_flush_right = column.kind != Kind::kFile && below(2) == 0;
    }
    separator_ = one_of("", "", "", ",", ";", "\t");
    ending_ = one_of("\n", "\n", "\r\n");
    quote_ = separator_.empty() ? "" : one_of("", "\"");
    is_lower_case_ = below(4) == 0;
  }

  template <typename TextOf>
  void print(TextOf text_of) {
    for (const Column& column : columns_) {
      const std::string cell = text_of(column);
      if (&column != &columns_.front()) text += separator_.empty() ? " " : separator_;
      text += !separator_.empty()     ? quote_ + cell + quote_
              : column.is_flush_right ? fmt::format("{:>{}}", cell, column.width)
                                      : fmt::format("{:<{}}", cell, column.width);
    }
    text += ending_;
  }

  void print_row(std::size_t tick) {
    std::string tags;
    std::map<std::string, std::size_t> amounts;
    print([&](const Column& column) -> std::string {
      switch (column.kind) {
        case Kind::kTime: return fmt::format("09:15:{:02}", tick);
        case Kind::kPid: return std::to_string(1 + below(99'999));
        case Kind::kFile: return one_of("/etc/hosts", "a b 3", "sleep 10");
        case Kind::kAmount:
          return std::to_string(amounts[lower_case(column.heading)] =
                                    below(std::size_t{10} << below(16)));
        default: break;
      }
      std::string label = column.kind == Kind::kLabel ? one_of("vda", "nvme0n1", "R")
                                                      : one_of("sshd", "kworker/0:1", "Web Content",
                                                               "(sd-pam)", "systemd-journald");
      tags += '[' + label + ']';
      return label;
    });
    for (const auto& [name, amount] : amounts) sums_[name + tags] += amount;
  }

  void print_bad_row(std::size_t tick) {
    print([&](const Column& column) -> std::string {
      if (column.kind == Kind::kTime) return fmt::format("09:15:{:02}", tick);
      return column.kind == Kind::kPid ? "7" : column.kind == Kind::kAmount ? "down" : "sdb";
    });
    ++bad_rows;
  }

  std::mt19937 random_;
  std::vector<Column> columns_;
  std::string separator_;
  std::string ending_;
  std::string quote_;
  bool is_lower_case_ = false;
  std::map<std::string, std::size_t> sums_;
};

}  // namespace fifomux::test
