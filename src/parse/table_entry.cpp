// The part of TableReader for entries of several lines: stacks, hex dumps and histograms.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "metric/key.hpp"
#include "parse/dtrace_layout.hpp"
#include "parse/table.hpp"

namespace fifomux {

void TableReader::begin_key(const Line& line) {
  stack_.clear();
  dump_.clear();
  in_dump_ = false;
  key_blanks_ = 0;
  key_start_ = {"(a stack or a hex dump)", line.number};
  if (held_) held_->before_stack = held_->blanks == 1;

  // A stack opens with a newline. If a line stands just above, that newline ended its keys.
  key_owns_blank_ = !held_ || held_->blanks > 0;
  const bool was_row = held_ && !held_->skip;
  if (!key_owns_blank_ && splitter_.split_keys(held_->line.text) && splitter_.fields().plain) {
    stack_.add_keys(splitter_.fields().key);
    if (report_.explaining()) {
      report_.explain(held_->line, "before a stack:" + describe_keys(splitter_.fields().key));
    }
    has_titles_ = true;
    titles_look_like_rows_ |= was_row;
    held_.reset();
  } else if (!key_owns_blank_ && !trim_right(held_->line.text).ends_with(':') &&
             splitter_.split_keys(held_->line.text)) {
    stack_.add_keys(splitter_.fields().key);
    report_.explain(std::exchange(held_, std::nullopt)->line, "keys before a stack");
  } else if (!key_owns_blank_ && was_row) {
    held_->skip = Skip::kAmbiguous;
  }
  release();
  mode_ = Mode::kKey;
  read_key_line(line);
}

bool TableReader::read_key_line(const Line& line) {
  if (in_dump_ && read_dump_line(line.text, dump_)) {
    dump_.resize(std::min<std::size_t>(dump_.size(), settings_.max_line));
    report_.explain(line, "hex dump of a key");
    return true;
  }
  if (std::exchange(in_dump_, false)) {
    std::string key;
    append_key(key, std::string_view(dump_).substr(0, dump_.find('\0')));
    stack_.add_keys(key);
    dump_.clear();
  }

  const std::string_view text = trim(line.text);
  if (text.empty() && key_blanks_ == 0) {
    // It opens a second stack, or ends the keys of a histogram.
    stack_.end_stack();
    ++key_blanks_;
    report_.explain(line, "blank");
    return true;
  }
  if (is_dump_heading(line.text)) {
    in_dump_ = true;
    key_blanks_ = 0;
    report_.explain(line, "heading of a hex dump");
    return true;
  }
  if (text.starts_with("[ ") && text.ends_with(" ]")) {
    report_.explain(line, "note on a frame");
    return true;
  }
  if (!text.empty() && stack_.size() < settings_.max_line && read_key_end(line)) return true;
  abandon_key();
  return false;
}

/// Reads a frame, further keys, or the value or the header that completes the key.
bool TableReader::read_key_end(const Line& line) {
  if (read_dtrace_header(line.text) == DtraceHeader::kHistogram) {
    begin_histogram(line);
    return true;
  }
  const bool after_blank = std::exchange(key_blanks_, 0) > 0;
  std::string_view others = line.text;
  const bool ends_in_number = is_number(take_last_word(others));
  if (!ends_in_number && is_blank(line.text[0]) && !is_blank(line.text.back())) {
    stack_.add_frame(line.text);
    seen_stack_ = true;
    report_.explain(line, "frame");
    return true;
  }
  if (ends_in_number && splitter_.split_after_stack(line.text)) {
    if (after_blank) stack_.end_stack(true);
    stack_.add_keys(splitter_.fields().key);
    const std::string_view key = stack_.finish();
    const auto shape = folded_stack(key).empty() ? Entry::Shape::kRow : Entry::Shape::kStack;
    mode_ = Mode::kRows;
    send_values({shape, key, {}, splitter_.fields().plain, key_owns_blank_}, line);
    return true;
  }
  if (!splitter_.split_keys(line.text) || !splitter_.fields().plain) return false;
  stack_.add_keys(splitter_.fields().key);
  if (report_.explaining()) {
    report_.explain(line, "after a stack:" + describe_keys(splitter_.fields().key));
  }
  return true;
}

/// Keys and an empty stack come out as a line of keys, and then a lone value.
bool TableReader::read_empty_stack(const Line& line) {
  if (!held_ || held_->blanks > 0 || !is_plain_value(line.text)) return false;
  if (!held_->skip && splitter_.fields().plain && !framer_.in_stacks()) return false;
  std::vector<std::string_view> keys;
  if (!split_plain_keys(held_->line.text, keys)) return false;
  splitter_.split_keys(held_->line.text);
  stack_.clear();
  stack_.add_keys(splitter_.fields().key);
  stack_.end_stack(true);
  report_.explain(std::exchange(held_, std::nullopt)->line, "keys before an empty stack");
  key_owns_blank_ = false;
  key_blanks_ = 0;
  return read_key_end(line);
}

void TableReader::abandon_key() {
  mode_ = Mode::kRows;
  framer_.skip(key_start_, Skip::kStray);
  if (key_blanks_ > 0) framer_.blank_line({});
}

/// Takes the held line as the key of the histogram that begins. Returns false if it cannot be.
bool TableReader::take_histogram_key() {
  const Held held = *std::exchange(held_, std::nullopt);
  has_titles_ = true;
  titles_look_like_rows_ |= !held.skip;
  // Joined aggregations put their values on the key line, which only --columns can tell.
  if (splitter_.split_joined(held.line.text)) {
    histogram_key_ = splitter_.fields().key;
    histogram_entry_.key = histogram_key_;
    send_values(histogram_entry_, held.line);
    value_index_ = splitter_.fields().values.size();
    histogram_has_block_ = true;
    return true;
  }
  if (!splitter_.split_keys(held.line.text)) {
    framer_.skip(held.line, Skip::kAmbiguous);
    return false;
  }
  histogram_key_ = splitter_.fields().key;
  histogram_entry_.plain = splitter_.fields().plain && held.blanks == 0;
  if (report_.explaining()) {
    report_.explain(held.line, "histogram of" + describe_keys(histogram_key_));
    for (std::size_t i = 1; i <= held.blanks; ++i) {
      report_.explain({"", held.line.number + i}, "blank");
    }
  }
  return true;
}

void TableReader::begin_histogram(const Line& line) {
  if (held_ && held_->blanks > 0 && !held_->skip) {
    // A title that looks like a row stands alone, and is worded like one or is close above.
    const Fields& row = splitter_.fields();
    if (row.plain || framer_.in_rows() || (!row.tight && held_->blanks > 1)) release();
  }
  // printa(@a, @b) draws the second histogram under the first, with no key of its own.
  const bool is_joined = !held_ && after_histogram_ && mode_ != Mode::kKey;
  after_histogram_ = false;
  if (is_joined) {
    ++value_index_;
  } else {
    value_index_ = 0;
    histogram_has_block_ = false;
    last_histogram_bad_ = false;
    histogram_key_.clear();
    histogram_entry_ = {.shape = Entry::Shape::kHistogram, .plain = true};
    if (mode_ == Mode::kKey) {
      histogram_key_ = stack_.finish();
      histogram_entry_.owns_blank = key_owns_blank_;
    } else if (held_) {
      last_histogram_bad_ = !take_histogram_key();
    } else {
      histogram_entry_.owns_blank = true;
    }
  }
  histogram_entry_.key = histogram_key_;
  if (!last_histogram_bad_ && !std::exchange(histogram_has_block_, true)) {
    framer_.admit(histogram_entry_);
  }
  mode_ = last_histogram_bad_ ? Mode::kBadBuckets : Mode::kBuckets;
  buckets_.clear();
  report_.explain(line, "histogram header");
}

/// A histogram may take about as much memory as a line.
std::size_t TableReader::room_for_buckets() const {
  return settings_.max_line / sizeof(Bucket) + 1 - buckets_.size();
}

bool TableReader::read_bucket(const Line& line) {
  if (room_for_buckets() > 0 && buckets_.add(line.text)) {
    if (report_.explaining()) {
      const BarRow row = read_bar_row(line.text).value_or(BarRow{});
      report_.explain(line, fmt::format("bucket: {} count {}", row.label, row.count));
    }
    return true;
  }
  if (contains(line.text, "|")) {
    // Percentiles of a part of a histogram would be wrong, so none of it is sent.
    mode_ = Mode::kBadBuckets;
    return false;
  }
  finish_histogram();
  after_histogram_ = trim(line.text).empty();
  if (after_histogram_) report_.explain(line, "end of histogram");
  return after_histogram_;
}

/// A value just under a keyed histogram is joined to it, or else is a keyless one in an exit dump.
void TableReader::send_joined_value(const Line& line) {
  const auto value = Number::parse(trim(line.text));
  if (!value || last_histogram_bad_ || value_index_ + 1 >= splitter_.value_columns()) {
    return framer_.skip(line, Skip::kAmbiguous);
  }
  const std::string name = splitter_.value_name(++value_index_);
  framer_.resume();
  framer_.receiver().add(histogram_key_, {name}, *value);
  if (report_.explaining()) {
    report_.explain(
        line, fmt::format("row:{} {} {}", describe_keys(histogram_key_), name, value->text()));
  }
}

void TableReader::finish_histogram() {
  mode_ = Mode::kRows;
  buckets_.finish(histogram_);
  framer_.resume();
  framer_.receiver().add(histogram_key_, {splitter_.value_name(value_index_)}, histogram_);
}

}  // namespace fifomux
