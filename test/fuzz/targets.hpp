#pragma once

#include <string_view>

#include "pipeline/settings.hpp"

// Each returns false if a property does not hold.

namespace fifomux::test {

/// Scanned whole by known layouts, or classified line by line in reads of `step` bytes, the text
/// must give the same points and skips.
bool scanning_changes_nothing(std::string_view text, const PipelineSettings& settings,
                              std::size_t step);

/// Saving the pipeline after every `step` bytes, and going on in a new one, must change no point,
/// no time and no count of skips.
bool restarts_change_nothing(std::string_view text, const PipelineSettings& settings,
                             std::size_t step);

/// Each line with a digit in it must be used, be known to carry no data, or be counted as skipped.
bool accounts_for_every_line(std::string_view text, const PipelineSettings& settings);

/// The first byte picks the settings, and the second how the rest is cut into reads. Neither the
/// cuts, nor explaining, nor scanning, nor restarts may change a point, and every name must be
/// legal. The same holds of a run with silences between its reads.
bool fuzz_parser(std::string_view data);

/// Any text is either a configuration that can be used, or is refused with its place.
bool fuzz_config(std::string_view data);

}  // namespace fifomux::test
