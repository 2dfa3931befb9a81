#include "cli/profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <unordered_map>

#include "base/hash.hpp"
#include "metric/stack.hpp"
#include "metric/unit.hpp"
#include "sink/compression.hpp"

#ifdef FIFOMUX_HAVE_PROTOZERO
#include <protozero/pbf_writer.hpp>
#endif

namespace fifomux {
namespace {

/// Which aggregation is meant.
std::string aggregation_of(const Timeline& timeline, const std::optional<std::string>& wanted) {
  std::map<std::string, std::string> names;
  for (const Track* track : timeline.tracks()) {
    if (track->kind == Track::Kind::kStack) {
      names.try_emplace(track->written_name(), track->aggregation);
    }
  }
  if (names.empty()) {
    throw std::runtime_error(
        timeline.forgotten_until() != WallTime::min() && timeline.times({}).empty()
            ? "all that it printed is forgotten; raise history or limits.history"
            : "it has printed no stacks that have frames and add up; key a count, a sum or a "
              "histogram by one, as "
              "in "
              "@[ustack()] = count(), and run bcc's tools without -f");
  }
  if (!wanted && names.size() == 1) return names.begin()->second;
  std::vector<std::string_view> choices;
  for (const auto& [written, name] : names) {
    if (wanted == written || wanted == name) return name;
    choices.push_back(written);
  }
  throw std::runtime_error(
      fmt::format("{}it has stacks in {}; choose one with --aggregation",
                  wanted ? "none that add up are printed as " + *wanted + ", but " : "",
                  fmt::join(choices, ", ")));
}

}  // namespace

Profile::Profile(const std::string& input, const Timeline& timeline, const Request& request) try {
  const std::string aggregation = aggregation_of(timeline, request.aggregation);
  const std::vector<WallTime> times = timeline.times(aggregation);
  const WallTime now = timeline.now();
  span.end = now - request.ago;
  // Ticks may have waited for the daemon, or have times of their own.
  const WallTime began =
      times.empty() ? timeline.began() : std::min(timeline.began(), times.front() - Duration(1));
  const WallTime earliest = std::max(began, timeline.forgotten_until());
  const auto ago = [=](WallTime time) {
    return duration_text(
        std::chrono::floor<std::chrono::seconds>(std::max(now - time, Duration::zero())));
  };
  if (span.end <= earliest) {
    throw std::runtime_error(fmt::format("that time is {}; its history begins {} ago",
                                         earliest == began
                                             ? "before the daemon opened it"
                                             : "forgotten, by history or limits.history",
                                         ago(earliest)));
  }
  span.begin = request.last ? span.end - *request.last : earliest;
  lacks_start = std::exchange(span.begin, std::max(span.begin, earliest)) < earliest;

  const Timeline::StackSums sums = timeline.stack_sums(aggregation, span);
  for (const Track* track : timeline.tracks()) {
    const auto found = sums.find(track);
    if (found == sums.end() || found->second == 0) continue;
    if (!stacks.empty() && unit != track->unit) {
      throw std::runtime_error(
          "its stacks have changed their unit in that time; give a shorter --last");
    }
    unit = track->unit;
    stacks.emplace_back(std::string_view(track->name).substr(0, track->name.size() - 1),
                        found->second);
  }
  if (!stacks.empty()) return;
  WallTime last = earliest;
  timeline.visit(aggregation, {}, [&](const Track& track, WallTime time, const Total& /*total*/) {
    if (track.kind == Track::Kind::kStack) last = std::max(last, time);
  });
  throw std::runtime_error(fmt::format(
      "it printed no stacks in that time; its history begins {} ago, and {}", ago(earliest),
      last > earliest ? "its last stack came " + ago(last) + " ago" : "has none"));
} catch (const std::runtime_error& error) {
  throw std::runtime_error(input + ": " + error.what());
}

std::string Profile::folded() const {
  std::string text;
  for (const auto& [stack, sum] : stacks) {
    const bool is_whole = std::trunc(sum) == sum;
    text.append(stack).append(" ").append(is_whole ? fmt::format("{:.0f}", sum)
                                                   : Number::real(sum).text()) += '\n';
  }
  return text;
}

#ifdef FIFOMUX_HAVE_PROTOZERO

std::string Profile::pprof() const {
  using Writer = protozero::pbf_writer;
  // The numbers of the fields in profile.proto.
  enum : protozero::pbf_tag_type {
    kSampleType = 1,
    kSample = 2,
    kMapping = 3,
    kLocation = 4,
    kFunction = 5,
    kString = 6,
    kTime = 9,
    kDuration = 10
  };
  enum : protozero::pbf_tag_type { kType = 1, kUnit = 2, kLocations = 1, kValues = 2 };
  enum : protozero::pbf_tag_type {
    kId = 1,
    kName = 2,
    kOfMapping = 2,
    kLine = 4,
    kHasFunctions = 7
  };

  std::string bytes;
  Writer profile(bytes);
  // A viewer compares only profiles of the same type.
  const auto known = read_unit(unit);
  const bool is_time = known && known->kind == Unit::Kind::kTime;
  const bool is_count = unit.empty() || unit == "count" || unit == "samples";
  const std::string type = unit == "samples" ? unit
                           : unit == "count" ? "events"
                           : is_time         ? "time"
                                             : "value";
  std::uint64_t strings = 0;
  const auto add_string = [&](std::string_view text) {
    profile.add_string(kString, text.data(), text.size());
    return strings++;
  };
  add_string("");
  const std::uint64_t type_id = add_string(type);
  const std::uint64_t unit_id = add_string(is_count  ? "count"
                                           : is_time ? name_of_time(known->factor)
                                                     : unit);
  {
    Writer value(profile, kSampleType);
    value.add_uint64(kType, type_id);
    value.add_uint64(kUnit, unit_id);
  }
  {
    // Or else pprof would look for a program to take the symbols from.
    Writer mapping(profile, kMapping);
    mapping.add_uint64(kId, 1);
    mapping.add_bool(kHasFunctions, true);
  }
  // A frame's name, function and location all have one id.
  std::unordered_map<std::string_view, std::uint64_t, TextHash> ids;
  const auto id_of = [&](std::string_view frame) {
    const auto [entry, is_new] = ids.try_emplace(frame, strings);
    if (!is_new) return entry->second;
    const std::uint64_t id = add_string(frame);
    {
      Writer function(profile, kFunction);
      function.add_uint64(kId, id);
      function.add_uint64(kName, id);
    }
    Writer location(profile, kLocation);
    location.add_uint64(kId, id);
    location.add_uint64(kOfMapping, 1);
    Writer(location, kLine).add_uint64(kId, id);
    return id;
  };
  for (const auto& [stack, sum] : stacks) {
    std::vector<std::uint64_t> locations;
    for (const std::string_view frame : frames_of(stack)) locations.push_back(id_of(frame));
    if (std::abs(sum) >= 0x1p63) {
      throw std::runtime_error("a sum is too large for pprof; use --format folded");
    }
    Writer sample(profile, kSample);
    sample.add_packed_uint64(kLocations, locations.rbegin(), locations.rend());
    sample.add_int64(kValues, std::llround(sum));
  }
  profile.add_int64(kTime, std::chrono::nanoseconds(span.begin.time_since_epoch()).count());
  profile.add_int64(kDuration, std::chrono::nanoseconds(span.end - span.begin).count());
  return compress(bytes, Compression::kGzip);
}

#else

std::string Profile::pprof() const {
  throw SettingError("pprof needs protozero and zlib; install them and build fifomux again");
}

#endif

}  // namespace fifomux
