#pragma once

#include "parse/entry_writer.hpp"
#include "parse/known_layouts.hpp"
#include "parse/report.hpp"
#include "parse/row_scanner.hpp"
#include "parse/settings.hpp"

namespace fifomux {

/// What the readers of one input's lines work with.
struct ReadContext {
  const ParseSettings& settings;
  ParseReport& report;
  RowScanner& scanner;
  KnownLayouts layouts;
  EntryWriter out;
};

}  // namespace fifomux
