#pragma once

#include "sink/totals/stored_series.hpp"

// A scrape sees a tick's growth spread over the period that follows. Otherwise a rate would depend
// on how many ticks fall between two scrapes. To give each total its tick's time would not do:
// Prometheus takes uneven steps for a series' ends.

namespace fifomux {

Number value_shown(const StoredSeries& series, Instant now);
/// Its buckets end at the series' bounds, and do not say where they begin.
Histogram histogram_shown(const StoredSeries& series, Instant now);

}  // namespace fifomux
