#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Pieces of tracer output, in the tracers' own widths.

namespace fifomux::test {

inline std::string int_key(std::int64_t key) { return fmt::format(" {:8}", key); }
inline std::string text_key(std::string_view key) { return fmt::format("  {:<50}", key); }
inline std::string value(std::int64_t number) { return fmt::format(" {:16}\n", number); }
inline std::string row(int key, std::int64_t number) { return int_key(key) + value(number); }
inline std::string row(std::string_view key, std::int64_t number) {
  return text_key(key) + value(number);
}
inline std::string probe(std::string_view name = ":tick-1s") {
  return fmt::format("{:3} {:6} {:>32} ", 2, 7001, name);
}

inline std::string stack(const std::vector<std::string>& frames) {
  std::string text = "\n";
  for (const std::string& frame : frames) text += fmt::format("{:14}{}\n", "", frame);
  return text;
}

using Labelled = std::vector<std::pair<std::string, std::int64_t>>;

/// What follows a histogram's keys: the end of their line, the header, the rows and a blank line.
inline std::string distribution(const Labelled& buckets) {
  std::string text = fmt::format("\n{:>16} {:>41} {:<9}\n", "value",
                                 "------------- Distribution -------------", "count");
  for (const auto& [label, count] : buckets) {
    text += fmt::format("{:>16} |{:<40} {:<9}\n", label, count > 0 ? "@@" : "", count);
  }
  return text + '\n';
}

inline std::string map_buckets(const Labelled& buckets) {
  std::string text;
  for (const auto& [label, count] : buckets) {
    text += fmt::format("{:<16}{:>8} |{:<52}|\n", label, count, "@@");
  }
  return text + '\n';
}

inline std::string bcc_header() { return "     usecs               : count     distribution\n"; }
inline std::string bcc_bucket(std::int64_t low, std::int64_t high, std::int64_t count) {
  return fmt::format("{:>10} -> {:<10} : {:<8} |{:<40}|\n", low, high, count, "**");
}

inline std::string hex_dump(std::string key) {
  key.resize(32);
  std::string text =
      "\n             0  1  2  3  4  5  6  7  8  9  a  b  c  d  e  f  0123456789abcdef\n";
  for (std::size_t at = 0; at < key.size(); at += 16) {
    text += fmt::format("     {:5x}:", at);
    for (const char byte : key.substr(at, 16)) {
      text += fmt::format(" {:02x}", static_cast<unsigned char>(byte));
    }
    text += "  ................\n";
  }
  return text;
}

}  // namespace fifomux::test
