#include "parse/bcc.hpp"

#include "metric/key.hpp"

namespace fifomux {
namespace {

/// "  2 -> 3   : 9   |****   |", or "  2   : 9   |****   |".
std::optional<Bucket> read_bcc_bucket(std::string_view line) {
  const auto low = parse_count(take_word(line));
  std::string_view word = take_word(line);
  std::optional<Int128> high = low;
  if (word == "->") {
    high = parse_count(take_word(line));
    word = take_word(line);
  }
  const auto count = parse_count(take_word(line));
  if (!low || !high || *high < *low || word != ":" || !count || !trim_left(line).starts_with('|')) {
    return std::nullopt;
  }
  return Bucket{clamp_to_int64(*low), clamp_to_int64(*high), *count};
}

/// The value of "disk = b'vdq'", without Python's quoting.
std::string_view section_value(std::string_view line) {
  std::string_view value = trim(line.substr(line.find(" = ") + 3));
  if (value.starts_with("b'")) value.remove_prefix(1);
  if (value.size() > 1 && value.starts_with('\'') && value.ends_with('\'')) {
    value = value.substr(1, value.size() - 2);
  }
  return value;
}

}  // namespace

bool BccReader::is_header(std::string_view line) {
  return take_last_word(line) == "distribution" && take_last_word(line) == "count" &&
         take_last_word(line) == ":";
}

bool BccReader::is_summary(std::string_view line) {
  return line.starts_with("avg = ") && contains(line, "total: ");
}

void BccReader::begin(const std::optional<Line>& section, const Line& header) {
  key_.clear();
  if (section) append_key(key_, section_value(section->text));
  framer_.admit({.shape = Entry::Shape::kHistogram, .key = key_});
  if (section && report_.explaining()) {
    report_.explain(*section, "histogram of" + describe_keys(key_));
  }
  report_.explain(header, "histogram header");
  inside_ = true;
}

bool BccReader::read_inside(const Line& line) {
  const auto bucket = read_bcc_bucket(line.text);
  if (!bucket || !histogram_.ends_below(*bucket) ||
      histogram_.buckets().size() * sizeof(Bucket) >= settings_.max_line) {
    finish();
    return false;
  }
  histogram_.add(*bucket);
  if (report_.explaining()) report_.explain(line, describe_bucket(*bucket));
  return true;
}

void BccReader::pause() {
  if (histogram_.buckets().empty()) return;
  framer_.resume();
  framer_.receiver().add(key_, {}, histogram_);
  histogram_.clear();
}

void BccReader::finish() {
  pause();
  inside_ = false;
}

}  // namespace fifomux
