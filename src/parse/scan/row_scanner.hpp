#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "metric/blocks.hpp"
#include "parse/scan/kernels.hpp"

namespace fifomux {

/// Rows, with the lines that they were read from. The views last until the scanner's next call.
struct ScannedRows {
  RowBatch rows;
  std::span<const std::string_view> names;  // of their aggregations, if the layout has that role
  std::span<const std::string_view> times;  // likewise
  const char* text = nullptr;
  const std::uint32_t* line_ends = nullptr;

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  [[nodiscard]] std::string_view name(std::size_t row) const {
    return names.empty() ? std::string_view() : names[row];
  }
  /// With their newlines.
  [[nodiscard]] std::string_view lines(std::size_t first, std::size_t count) const {
    return {text + (first == 0 ? 0 : line_ends[first - 1]), text + line_ends[first + count - 1]};
  }
};

/// Turns the fields of lines into keys and values, by the roles of a layout. No other code does.
///
/// It keeps nothing from one batch to the next, so all inputs share one.
class RowScanner {
 public:
  static constexpr std::size_t kMostRows = RowBatch::kUsualLimit;

  /// Cuts and reads up to `most` lines from the start of `text`, for as long as they fit. `text`
  /// is whole lines, and kLinePadding bytes can be read past its end. Only delimiters need a judge.
  ScannedRows scan(std::string_view text, const Layout& layout, std::size_t most,
                   const RowJudge* judge = nullptr);

  /// The same for one line under a header, without its newline, that is known to be no message or
  /// banner.
  ScannedRows scan_line(std::string_view line, const Layout& layout);

  /// For rows that have been cut already, and whose values are numbers: gather() the fields of up
  /// to kMostRows, and then take them all.
  void gather(std::span<const std::string_view> fields) {
    for (const std::string_view field : fields) {
      const std::size_t start = std::exchange(gathered_size_, gathered_size_ + field.size());
      if (gathered_text_.size() < gathered_size_ + kLinePadding) {
        gathered_text_.resize(gathered_size_ + kLinePadding);
      }
      field.copy(gathered_text_.data() + start, field.size());
      gathered_fields_.push_back(
          {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(field.size())});
    }
  }
  ScannedRows take_gathered(const Layout& layout);
  /// The same for one.
  ScannedRows read(const CutLine& line);
  Key key_of(const CutLine& line) {
    return line.fields.empty() ? Key() : read(line).rows.keys[0].key;
  }

  [[nodiscard]] Bytes memory() const {
    return (fields_.capacity() + gathered_fields_.capacity()) * sizeof(FieldPlace) +
           integers_.capacity() * sizeof(std::int64_t) + numbers_.capacity() * sizeof(Number) +
           gathered_text_.capacity() + padded_line_.capacity() + joined_keys_.capacity();
  }

 private:
  /// The fields of `rows` lines, and the `size` bytes that they lie in.
  struct Grid {
    const char* text;
    std::size_t size;
    const FieldPlace* fields;
    std::size_t rows;
  };

  ScannedRows make_rows(const Grid& table, const Layout& layout, const Values& values);
  Values read_values(Grid& table, const Layout& layout, bool is_checked);
  template <typename Value>
  static std::size_t read_values_as(const Grid& table, const Layout& layout, bool is_checked,
                                    std::vector<Value>& values);
  static std::span<const std::string_view> read_texts(const Grid& table, const Layout& layout,
                                                      Layout::Role role,
                                                      std::span<std::string_view> texts);
  void read_keys(const Grid& table, const Layout& layout);
  void join_keys(const Grid& table, const Layout& layout);

  std::vector<FieldPlace> fields_;
  std::array<std::uint32_t, kMostRows> line_ends_{};
  std::string gathered_text_;
  std::size_t gathered_size_ = 0;
  std::vector<FieldPlace> gathered_fields_;

  std::array<HashedKey, kMostRows> keys_;
  std::array<std::string_view, kMostRows> names_;
  std::array<std::string_view, kMostRows> times_;
  std::string padded_line_;
  std::vector<std::int64_t> integers_;
  std::vector<Number> numbers_;
  std::string joined_keys_;
};

/// The last few layouts that an input's rows had. Lines that fit one need not be classified.
class KnownLayouts {
 public:
  void remember(const Layout& layout);

  struct Found {
    const Layout* layout = nullptr;  // until the next call
    ScannedRows rows;
  };
  /// Scans the rows at the start of `lines` by the first layout that fits, if any does.
  Found scan(std::string_view lines, RowScanner& scanner, const RowJudge& judge);

 private:
  std::vector<Layout> layouts_;  // the one that was used last is first
  std::size_t last_batch_ = 0;
};

}  // namespace fifomux
