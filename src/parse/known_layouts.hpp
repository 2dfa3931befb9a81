#pragma once

#include <string_view>
#include <vector>

#include "parse/layout.hpp"
#include "parse/row_scanner.hpp"
#include "parse/settings.hpp"

namespace fifomux {

/// The last few layouts that an input's rows had. Lines that fit one need not be classified.
class KnownLayouts {
 public:
  explicit KnownLayouts(const ParseSettings& settings) : settings_(settings) {}

  void remember(const Layout& layout);

  struct Found {
    const Layout* layout = nullptr;  // until the next call
    ScannedRows rows;
  };
  /// Scans the rows at the start of `lines` by the first layout that fits, if any does.
  Found scan(std::string_view lines, RowScanner& scanner);

 private:
  const ParseSettings& settings_;
  std::vector<Layout> layouts_;  // the one that was used last is first
  std::size_t last_batch_ = 0;
};

}  // namespace fifomux
