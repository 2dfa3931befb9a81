#include "parse/lines/report.hpp"

#include <fmt/format.h>

namespace fifomux {

Reason reason_for(Skip skip) {
  switch (skip) {
    case Skip::kNoValue:
      return {"no_value",
              "it does not end in a number; describe it with --columns, or pass over it with "
              "--ignore"};
    case Skip::kAmbiguous:
      return {"ambiguous",
              "a field before the last could be a key or a value; say which with --columns"};
    case Skip::kColumns:
      return {"columns",
              "it does not fit --columns; correct the list, or pass over it with --ignore"};
    case Skip::kTooLong: return {"too_long", "it is too long; raise limits.line"};
    case Skip::kUnfinished:
      return {"unfinished",
              "a part of it was lost when its writer left or its reader changed; if neither "
              "happened, end every line with a newline"};
    case Skip::kStray:
      return {"stray",
              "it is part of a histogram or a stack with a line that was not understood; see "
              "fifomux-formats(7)"};
    case Skip::kTraceData:
      return {"trace_data",
              "it is trace() output, not a row; run dtrace with -q, or describe it with --columns"};
    case Skip::kNotScriptRow:
      return {"not_two_integers",
              "the dtrace2wf format takes only two indented integers; try --format auto"};
    case Skip::kAggpack:
      return {"aggpack", "packed histograms show no counts; remove the aggpack option"};
    case Skip::kJsonDocument:
      return {"json_document",
              "DTrace's JSON is one endless document; remove --libxo or -x oformat=json"};
    case Skip::kJsonLibrary:
      return {"json_library",
              "JSON needs simdjson; install it and build fifomux again, or remove -f json"};
    case Skip::kHeader:
      return {"header",
              "it does not fit the header above it; describe it with --columns, or pass over it "
              "with --ignore"};
    case Skip::kIdentifier:
      return {"identifier", "its number is a PID, a port or a year; pass over it with --ignore"};
    case Skip::kBadMark:
      return {"mark",
              "it is a mark that is damaged, or of a later fifomux-run; upgrade fifomux on this "
              "host"};
    case Skip::kTimeSeries:
      return {"tseries",
              "a tseries() repeats its old values whenever it is printed; print the value itself "
              "once for each interval"};
    case Skip::kHexJson:
      return {"hex_json",
              "after a key that is not ASCII, bpftrace may print its numbers in hexadecimal; "
              "remove -f json"};
    case Skip::kRefused:
      return {"refused", "its tool's description says that this output cannot be read"};
    case Skip::kBadJson: break;
  }
  return {"bad_json",
          "it is not JSON that holds bpftrace's numbers; give each tracer its own FIFO"};
}

std::string describe_key(Key key) {
  std::string text;
  for (const std::string_view part : key.parts()) text += fmt::format(" key \"{}\"", part);
  return text;
}

std::string describe_bucket(const Bucket& bucket) {
  const auto bound = [](std::int64_t value) {
    return value == Bucket::kNoLow || value == Bucket::kNoHigh ? "..." : std::to_string(value);
  };
  return fmt::format("bucket: {} to {} count {}", bound(bucket.low), bound(bucket.high),
                     bucket.count);
}

}  // namespace fifomux
