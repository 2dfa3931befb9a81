#include "parse/histogram_entry.hpp"

#include <fmt/format.h>

#include "parse/column_list.hpp"
#include "parse/infer_layout.hpp"
#include "parse/text.hpp"
#include "parse/tracers/dtrace.hpp"

namespace fifomux {
namespace {

void explain_bucket(const Line& line, ParseReport& report) {
  const dtrace::BarRow row = dtrace::read_bar_row(line.text).value_or(dtrace::BarRow{});
  report.explain(line, fmt::format("bucket: {} count {}", row.label, row.count));
}

void advise_on_keys(const HeldLine& title, const Fields& keys, ReadContext& context) {
  const std::vector<Column>& columns = context.settings.columns;
  const std::size_t described = context.settings.columns_before_value();
  if (context.settings.has_column(Column::Role::kTag) && keys.size() != described) {
    context.report.advise(Advice::kKeyCount,
                          fmt::format("the histogram under line {} has {} keys for the {} tags and "
                                      "keys of --columns; list one for each",
                                      title.number, keys.size(), described));
  }
  // printa(@sum, @histogram) prints the sum just as it would a 64-bit key.
  if (columns.empty() && !context.settings.has_one_value && keys.size() > 1 &&
      title.row() != nullptr && title.row()->default_widths) {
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

}  // namespace

HistogramOwner HistogramOwner::keyless(ReadContext& context) { return of_stack({}, true, context); }

HistogramOwner HistogramOwner::of_stack(KeyBuilder key, bool owns_blank, ReadContext& context) {
  context.out.begin_entry(
      {.shape = Shape::kHistogram, .default_widths = true, .owns_blank = owns_blank}, key.key());
  return {std::move(key)};
}

HistogramOwner HistogramOwner::of_title(const HeldLine& title, ReadContext& context) {
  // Joined aggregations put their values on the line of the key, which only --columns can tell.
  if (const auto joined = infer_keys_and_values(title.text, context.settings)) {
    const RowBatch row = context.scanner.read(*joined).rows;
    context.out.add_rows({.shape = Shape::kHistogram, .default_widths = true}, row, title.line());
    return {KeyBuilder(row.keys.front().key), row.names.size()};
  }
  const auto keys = infer_keys(title.text, context.settings);
  if (!keys) {
    context.out.skip(title.line(), Skip::kAmbiguous);
    return {};
  }
  advise_on_keys(title, keys->fields, context);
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

/// Unless --columns lists it, the value is skipped: it could as well be that of a keyless
/// aggregation in DTrace's dump at exit.
void HistogramOwner::add_value(const Line& line, ReadContext& context) const {
  const auto value = Number::parse(trim(line.text));
  if (!value || !key || position + 1 >= context.settings.value_columns()) {
    return context.out.skip(line, Skip::kAmbiguous);
  }
  const std::string name = name_of_value(position + 1, context.settings);
  context.out.add_to_entry(key->key(), {name}, *value);
  if (context.report.explaining()) {
    context.report.explain(
        line, fmt::format("row:{} {} {}", describe_key(key->key()), name, value->text()));
  }
}

bool HistogramEntry::read(const Line& line, ParseReport& report) {
  const auto bucket = dtrace::read_bucket(line.text);
  if (!bucket || !builder_.add(*bucket)) return false;
  if (report.explaining()) explain_bucket(line, report);
  return true;
}

std::size_t HistogramEntry::read(const ScannedRows& buckets, std::uint64_t first_line,
                                 ParseReport& report) {
  for (std::size_t row = 0; row < buckets.size(); ++row) {
    const Values& values = buckets.rows.values;
    if (!builder_.add({.count = values[row * 2 + 1].integer(), .label = values[row * 2].int64()})) {
      return row;
    }
    if (!report.explaining()) continue;
    std::string_view text = buckets.lines(row, 1);
    explain_bucket({take_until(text, '\n'), first_line + row}, report);
  }
  return buckets.size();
}

void HistogramEntry::write(ReadContext& context) {
  if (!owner_.key) return;
  context.out.add_to_entry(owner_.key->key(), {name_of_value(owner_.position, context.settings)},
                           builder_.take());
}

}  // namespace fifomux
