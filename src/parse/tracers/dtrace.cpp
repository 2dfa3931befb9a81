#include "parse/tracers/dtrace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include "parse/recognise/vocabulary.hpp"

namespace fifomux {

namespace dtrace {
namespace {

void explain_bucket(const Line& line, ParseReport& report) {
  const BarRow row = read_bar_row(line.text).value_or(BarRow{});
  report.explain(line, fmt::format("bucket: {} count {}", row.label, row.count));
}

void advise_on_keys(const Line& title, bool is_like_row, const Fields& keys, ReadContext& context) {
  const std::vector<Column>& columns = context.settings.columns;
  const std::size_t described = context.settings.columns_before_value();
  if (context.settings.has_column(Column::Role::kTag) && keys.size() != described) {
    context.report.advise(Advice::kKeyCount,
                          fmt::format("the histogram under line {} has {} keys for the {} tags and "
                                      "keys of --columns; list one for each",
                                      title.number, keys.size(), described));
  }
  // printa(@sum, @histogram) prints the sum just as it would a 64-bit key.
  if (columns.empty() && context.settings.declared_values == 0 && keys.size() > 1 && is_like_row) {
    std::string others;
    for (std::size_t index = 1; index < keys.size(); ++index) others += "key,";
    context.report.advise(
        Advice::kJoinedValue,
        fmt::format(
            "{} in line {} is taken for a key of the histogram under it; if it is a value, use "
            "--columns {}value:sum,value:hist, and if not, --columns {}key,value",
            keys.back(), title.number, others, others));
  }
}

/// The name of a key's value or histogram at `position`, counting from 0.
ValueName name_at(std::size_t position, const ReadContext& context) {
  const std::size_t listed = context.settings.value_columns();
  if (position < listed) return {context.listed[context.listed.size() - listed + position].text};
  return {position == 0 ? "" : "value" + std::to_string(position + 1)};
}

bool is_bar_line(std::string_view line) { return contains(line, "|") && !read_header(line); }

class Buckets final : public OpenEntry {
 public:
  static constexpr std::string_view kKind = "dtrace histogram";
  /// Percentiles of a part would be wrong, so after one bad bucket the rest are skipped.
  enum class State : std::uint8_t { kGood, kBad, kCpuPart, kMaxValue = kCpuPart };

  Buckets(HistogramOwner owner, State state, ReadContext& context)
      : context_(context),
        owner_(std::move(owner)),
        state_(state),
        builder_(context.settings.max_line) {}

  Step read(const Line& line) override {
    const auto bucket = state_ == State::kGood ? read_bucket(line.text) : std::nullopt;
    if (bucket && builder_.add(*bucket)) {
      if (context_.report.explaining()) explain_bucket(line, context_.report);
      return Step::more();
    }
    if (state_ == State::kGood && contains(line.text, "|")) state_ = State::kBad;
    if (is_bar_line(line.text)) {
      state_ == State::kCpuPart ? context_.report.explain(line, kCpuPart)
                                : context_.out.skip(line, Skip::kStray);
      return Step::more();
    }
    finish();
    if (!trim(line.text).empty()) return Step::not_mine();
    context_.histogram_above = std::move(owner_);
    context_.report.explain(line, "end of histogram");
    return Step::last();
  }

  std::size_t scan(std::string_view lines, std::uint64_t& last_line) override {
    if (state_ != State::kGood) return 0;
    const ScannedRows buckets =
        context_.scanner.scan(lines, bucket_layout(), RowScanner::kMostRows);
    const Values& values = buckets.rows.values;
    std::size_t row = 0;
    for (; row < buckets.size() &&
           builder_.add({.count = values[row * 2 + 1].integer(), .label = values[row * 2].int64()});
         ++row) {
      if (!context_.report.explaining()) continue;
      std::string_view text = buckets.lines(row, 1);
      explain_bucket({take_until(text, '\n'), last_line + 1 + row}, context_.report);
    }
    last_line += row;
    return row == 0 ? 0 : buckets.lines(0, row).size();
  }

  void finish() override {
    if (state_ != State::kGood || !owner_.key) return;
    context_.out.add_to_entry(owner_.key->key(), name_at(owner_.position, context_),
                              builder_.take());
  }

  [[nodiscard]] Claim claim() const override { return Claim::kUnlessTracers; }
  [[nodiscard]] bool has_closing_line() const override { return state_ == State::kGood; }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override { archive(owner_, builder_, state_); }

 private:
  ReadContext& context_;
  HistogramOwner owner_;
  State state_;
  HistogramBuilder builder_;
};

class BarRows final : public OpenEntry {
 public:
  static constexpr std::string_view kKind = "dtrace bars";

  BarRows(Header header, ReadContext& context) : context_(context), header_(header) {}

  Step read(const Line& line) override {
    if (!is_bar_line(line.text)) return Step::not_mine();
    const auto row = header_ == Header::kAggpack ? std::nullopt : read_bar_row(line.text);
    const auto keys = row ? infer_keys(row->label, context_.settings) : std::nullopt;
    if (row && keys) {
      const Number count(row->count);
      context_.out.add_row({}, context_.scanner.key_of(*keys), {&count, 1}, line);
    } else {
      context_.out.skip(line, header_ == Header::kAggpack ? Skip::kAggpack
                              : row                       ? Skip::kAmbiguous
                                                          : Skip::kStray);
    }
    return Step::more();
  }

  void finish() override {}
  [[nodiscard]] Claim claim() const override { return Claim::kUnlessTracers; }
  [[nodiscard]] bool has_closing_line() const override { return false; }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override { archive(header_); }

 private:
  ReadContext& context_;
  Header header_;
};

class Stack final : public OpenEntry {
 public:
  static constexpr std::string_view kKind = "dtrace stack";

  Stack(StackKey keys, bool owns_blank, std::uint64_t first_line, ReadContext& context)
      : context_(context),
        key_(std::move(keys)),
        owns_blank_(owns_blank),
        first_line_(first_line) {}

  Step read(const Line& line) override;
  void finish() override;
  [[nodiscard]] Claim claim() const override { return Claim::kUnlessRows; }
  [[nodiscard]] std::string_view kind() const override { return kKind; }
  void persist(Archive& archive) override {
    archive(key_, owns_blank_, first_line_, dump_, after_blank_, doubtful_);
  }

 private:
  Step read_text(const Line& line);
  void write(const Line& line, const CutLine& rest);
  void end_dump();
  Step give_up() {
    finish();
    return Step::not_mine();
  }

  ReadContext& context_;
  StackKey key_;
  bool owns_blank_;
  std::uint64_t first_line_;
  std::optional<std::string> dump_;  // the bytes so far of a hex dump that is being read
  bool after_blank_ = false;
  /// A line that holds more keys if a histogram follows. If none does, it ends in a value, and the
  /// field before that could be a key or another value.
  std::optional<KeptLine> doubtful_;
};

void Stack::end_dump() {
  if (!dump_) return;
  key_.add_keys(
      KeyBuilder::of_one_part(std::string_view(*dump_).substr(0, dump_->find('\0'))).key());
  dump_.reset();
}

OpenEntry::Step Stack::read(const Line& line) {
  const auto more = [&](std::string_view meaning) {
    context_.report.explain(line, meaning);
    return Step::more();
  };
  if (dump_ && read_dump_line(line.text, *dump_)) {
    dump_->resize(std::min<std::size_t>(dump_->size(), context_.settings.max_line));
    return more("hex dump of a key");
  }
  end_dump();
  if (doubtful_ && read_header(line.text) != Header::kHistogram) {
    return give_up();
  }

  const std::string_view text = trim(line.text);
  if (text.empty()) {
    if (std::exchange(after_blank_, true)) return give_up();
    // It opens a second stack, or ends the keys of a histogram.
    key_.end_stack();
    return more("blank");
  }
  if (is_dump_heading(line.text)) {
    dump_.emplace();
    after_blank_ = false;
    return more("heading of a hex dump");
  }
  if (text.starts_with("[ ") && text.ends_with(" ]")) return more("note on a frame");
  return key_.size() < context_.settings.max_line ? read_text(line) : give_up();
}

/// A frame, further keys, or the value or the header that completes the key.
OpenEntry::Step Stack::read_text(const Line& line) {
  if (read_header(line.text) == Header::kHistogram) {
    return Step::last(
        open_histogram(line, begin_with_key(key_.finish(), owns_blank_, context_), context_));
  }
  const bool follows_blank = std::exchange(after_blank_, false);
  std::string_view others = line.text;
  const bool ends_in_number = is_number(take_last_word(others));
  if (!ends_in_number && (is_blank(line.text[0]) || is_bare_frame(line.text)) &&
      !is_blank(line.text.back())) {
    key_.add_frame(line.text);
    context_.report.explain(line, "frame");
    context_.has_stacks = true;
    return Step::more();
  }
  if (const auto rest =
          ends_in_number ? infer_end_of_stack(line.text, context_.settings) : std::nullopt) {
    if (follows_blank) key_.end_stack_even_if_empty();
    write(line, *rest);
    return Step::last();
  }
  const auto keys = infer_keys(line.text, context_.settings);
  if (!keys || !keys->layout.default_widths) return give_up();
  if (split_row(line.text)) doubtful_ = {std::string(line.text), line.number};
  const Key key = context_.scanner.key_of(*keys);
  key_.add_keys(key);
  if (context_.report.explaining()) {
    context_.report.explain(line, "after a stack:" + describe_key(key));
  }
  return Step::more();
}

void Stack::write(const Line& line, const CutLine& rest) {
  RowBatch row = context_.scanner.read(rest).rows;
  key_.add_keys(row.keys.front().key);
  const KeyBuilder whole = key_.finish();
  const HashedKey key(whole.key());
  row.keys = {&key, 1};
  context_.out.add_rows({.shape = key.key.folded_stack().empty() ? Shape::kRow : Shape::kStack,
                         .default_widths = rest.layout.default_widths,
                         .owns_blank = owns_blank_,
                         .values = context_.listed_values(rest.layout.is_listed ? row.width : 0)},
                        row, line);
}

void Stack::finish() {
  if (doubtful_) return context_.out.skip(doubtful_->line(), Skip::kAmbiguous);
  context_.out.skip({"(a stack or a hex dump)", first_line_}, Skip::kStray);
  if (after_blank_) context_.out.blank_line({});
}

std::unique_ptr<OpenEntry> make_entry(std::string_view kind, ReadContext& context) {
  if (kind == Buckets::kKind) {
    return std::make_unique<Buckets>(HistogramOwner(), Buckets::State::kGood, context);
  }
  if (kind == BarRows::kKind) return open_bar_rows({}, context);
  return kind == Stack::kKind ? open_stack({}, false, 0, context) : nullptr;
}

}  // namespace

HistogramOwner begin_with_key(KeyBuilder key, bool owns_blank, ReadContext& context) {
  context.out.begin_entry(
      {.shape = Shape::kHistogram, .default_widths = true, .owns_blank = owns_blank}, key.key());
  return {std::move(key)};
}

/// Whether it is like "count" or "total bytes", and not like "cpu" or "size", which may be keys.
static bool names_total(std::string_view label) {
  return any_word(label, [](std::string_view word) {
    const table::Sense sense = table::look_up(word).sense;
    return sense == table::Sense::kCount || sense == table::Sense::kAmount;
  });
}

HistogramOwner begin_with_title(const HeldLine& title, ReadContext& context) {
  // Joined aggregations put their values on the line of the key, which only --columns can tell.
  if (const auto joined = infer_keys_and_values(title.text, context.settings)) {
    const RowBatch row = context.scanner.read(*joined).rows;
    context.out.add_rows({.shape = Shape::kHistogram,
                          .default_widths = true,
                          .values = context.listed_values(row.width)},
                         row, title.line());
    return {KeyBuilder(row.keys.front().key), row.width};
  }
  auto keys = infer_keys(title.text, context.settings);
  if (keys && !keys->fields.empty() && context.settings.columns.empty() &&
      context.settings.declared_values == 0) {
    // "malloc, total bytes = 5200" has a value in it, which would make a new series at each tick.
    std::string_view& last = keys->fields.back();
    const std::size_t equals = last.rfind(" = ");
    if (equals != kNowhere && last.rfind(", ", equals) != kNowhere &&
        is_number(last.substr(equals + 3)) &&
        names_total(last.substr(0, equals).substr(last.rfind(", ", equals) + 2))) {
      last = last.substr(0, last.rfind(", ", equals));
    }
  }
  if (!keys) {
    context.out.skip(title.line(), Skip::kAmbiguous);
    return {};
  }
  advise_on_keys(title.line(), title.row() != nullptr && title.row()->default_widths, keys->fields,
                 context);
  KeyBuilder key(context.scanner.key_of(*keys));
  if (context.report.explaining()) {
    context.report.explain(title.line(), "histogram of" + describe_key(key.key()));
    for (std::size_t i = 1; i <= title.blanks; ++i) {
      context.report.explain({"", title.number + i}, "blank");
    }
  }
  context.out.begin_entry({.shape = Shape::kHistogram,
                           .default_widths = keys->layout.default_widths && title.blanks == 0},
                          key.key());
  return {std::move(key)};
}

void add_value(const HistogramOwner& owner, const Line& line, ReadContext& context) {
  const auto& [key, position] = owner;
  const auto value = Number::parse(trim(line.text));
  if (!value || !key || position + 1 >= context.settings.value_columns()) {
    return context.out.skip(line, Skip::kAmbiguous);
  }
  const ValueName name = name_at(position + 1, context);
  context.out.add_to_entry(key->key(), name, *value);
  if (context.report.explaining()) {
    context.report.explain(
        line, fmt::format("row:{} {} {}", describe_key(key->key()), name.text, value->text()));
  }
}

std::unique_ptr<OpenEntry> open_histogram(const Line& header, HistogramOwner owner,
                                          ReadContext& context) {
  context.report.explain(header, "histogram header");
  const auto state = owner.key ? Buckets::State::kGood : Buckets::State::kBad;
  return std::make_unique<Buckets>(std::move(owner), state, context);
}

std::unique_ptr<OpenEntry> open_cpu_part(ReadContext& context) {
  return std::make_unique<Buckets>(HistogramOwner(), Buckets::State::kCpuPart, context);
}

std::unique_ptr<OpenEntry> open_bar_rows(Header header, ReadContext& context) {
  return std::make_unique<BarRows>(header, context);
}

std::unique_ptr<OpenEntry> open_stack(StackKey keys, bool owns_blank, std::uint64_t first_line,
                                      ReadContext& context) {
  return std::make_unique<Stack>(std::move(keys), owns_blank, first_line, context);
}

}  // namespace dtrace

Tracer dtrace_tracer() { return {.make_entry = dtrace::make_entry}; }

}  // namespace fifomux
