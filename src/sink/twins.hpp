#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "metric/point.hpp"
#include "sink/ledger.hpp"

namespace fifomux {

/// Keys that differ can get one name once a sink has made them legal, and a receiver would keep
/// only one of the two points. This adds them up, or drops the second where that makes no sense.
/// Points with an empty `identity` are left alone.
std::vector<Point> merge_twins(std::span<const Point> points,
                               const std::function<std::string(const Point&)>& identity,
                               Ledger& ledger);

}  // namespace fifomux
