#pragma once

#include <array>
#include <string_view>

#include "parse/tracers/tracer.hpp"

// What bpftrace's text and its JSON have in common. A map's name is given without its `@`.

namespace fifomux::bpftrace {

inline const std::array<ValueName, 3> kStatsNames{{{"count", ValueName::Kind::kCount},
                                                   {"average", ValueName::Kind::kMean},
                                                   {"total", ValueName::Kind::kTotal}}};

/// What stats() gives for one key.
struct Stats {
  Number count;
  Number average;
  Number total;
};

/// `keys` is what stands between the brackets.
Fields split_keys(std::string_view keys, std::string_view comma);
/// The same as one key. A stack in it runs over several lines.
KeyBuilder read_key(std::string_view keys, std::string_view comma, ReadContext& context);

void write_stats(std::string_view name, Key key, const Stats& stats, const Line& line,
                 ReadContext& context);
void write_histogram(std::string_view name, Key key, const Histogram& histogram,
                     ReadContext& context);
void explain_histogram(const Line& line, std::string_view name, Key key, ParseReport& report);

}  // namespace fifomux::bpftrace
