#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "parse/scan/kernels.hpp"
#include "parse/table/header.hpp"

namespace fifomux::table {

/// A row to try layouts on, with the room after it that the cutters need.
class TrialRow {
 public:
  explicit TrialRow(std::string_view row) : text_(std::string(row) + '\n') { add_padding(text_); }

  [[nodiscard]] std::optional<std::vector<std::string_view>> cut(const TableCells& cells) const {
    std::vector<FieldPlace> places(cells.cells.size());
    if (!cut_cells_of_line(text_, cells, places.data())) return std::nullopt;
    std::vector<std::string_view> texts;
    texts.reserve(places.size());
    for (const FieldPlace place : places) {
      texts.emplace_back(text_.data() + place.start, place.size);
    }
    return texts;
  }

  // These take one of its cells.
  [[nodiscard]] std::size_t start_of(std::string_view cell) const {
    return static_cast<std::size_t>(cell.data() - text_.data());
  }
  [[nodiscard]] std::size_t end_of(std::string_view cell) const {
    return start_of(cell) + cell.size();
  }
  [[nodiscard]] bool is_under(std::string_view cell, const Heading& heading) const {
    return start_of(cell) < heading.end && end_of(cell) > heading.start;
  }

 private:
  std::string text_;
};

}  // namespace fifomux::table
